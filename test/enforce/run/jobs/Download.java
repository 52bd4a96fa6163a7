import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;

/** Downloads with both of Java's own clients. Each opens a second connection, which resumes the TLS session. */
class Download {
  public static void main(String[] args) throws Exception {
    for (var name : new String[] {"release", "notes.tar.gz"}) {
      var uri = URI.create(args[0] + "/" + name);
      var connection = uri.toURL().openConnection();
      connection.setRequestProperty("Connection", "close");
      Files.copy(connection.getInputStream(), Path.of("connection-" + name));
      var client = HttpClient.newBuilder().followRedirects(HttpClient.Redirect.NORMAL).build();
      client.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.ofFile(Path.of("client-" + name)));
    }
  }
}
