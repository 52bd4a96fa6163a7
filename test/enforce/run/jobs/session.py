import sys
from urllib.request import HTTPCookieProcessor, build_opener

session = build_opener(HTTPCookieProcessor())
for name in ["visit", "basket", "release"]:
    with open(name, "wb") as file:
        file.write(session.open(f"{sys.argv[1]}/{name}").read())
