-- wrk's side of load.js. Its arguments are a file of bodies, one to a line, and text that a right reply holds.
-- What stands before a tab in a line is added to the path.
local threads, requests, sent, right = {}, {}, 0, nil

function setup(thread) table.insert(threads, thread) end

function init(args)
  wrong, right = 0, args[2]
  for line in io.lines(args[1]) do
    local rest, body = line:match("^(.-)\t(.*)$")
    table.insert(requests, wrk.format("POST", wrk.path .. (rest or ""), nil, body or line))
  end
  if #requests == 0 then requests = { wrk.format("GET") } end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, headers, body)
  if (status < 300 or status == 428 and right == "approval_required") and (body or ""):find(right, 1, true) then return end
  wrong = wrong + 1
  if wrong == 1 then print(status, body) end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"p50":%f,"p99":%f,"wrong":%d,"failed":%d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    threads[1]:get("wrong"),
    errors.connect + errors.read + errors.write + errors.timeout))
end
