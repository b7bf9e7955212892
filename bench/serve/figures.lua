-- Has wrk print its figures as "measure,value".

-- wrk has no fixed rate, but each connection can pause between requests.
local pause_ms = tonumber(os.getenv("PAUSE_MS"))
if pause_ms then
  function delay()
    return pause_ms
  end
end

function done(summary, latency)
  local errors = summary.errors
  local rate = summary.requests / summary.duration * 1e6

  print(string.format("=requests,%d", summary.requests))
  print(string.format("=requests a second,%.0f", rate))
  print(string.format("=IDs a second,%.0f", rate * tonumber(wrk.path:match("count=(%d+)") or 1)))
  print(string.format("=99th percentile in us,%d", latency:percentile(99)))
  print(string.format("=failures,%d", errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
