-- A program that stands in for every kubelet: it marks bound pods running and ready, and finishes deleting
-- terminating ones. It leaves alone a pod annotated `spec/kubelet: ignore`.
-- Usage: luajit spec/support/kubelet.lua PORT CA_FILE TOKEN
local api = require("spec.support.api")
local socket = require("socket")

-- From the cache as it is. Without a version, the server waits for its cache of pods to reach etcd's newest revision,
-- which with an old etcd happens only at the next write of a pod.
local WATCH = "/api/v1/pods?watch=1&resourceVersion=0&timeoutSeconds=60&fieldSelector=spec.nodeName!%3D"

local client = api.client(tonumber(arg[1]), arg[2], arg[3])

local function attend(change, pod)
  local metadata = pod.metadata
  if change == "DELETED" or change == "ERROR" or (metadata.annotations or {})["spec/kubelet"] == "ignore" then
    return
  end
  local path, status = api.path_of(pod), 200
  if metadata.deletionTimestamp then
    status = client:try("DELETE", path, { gracePeriodSeconds = 0, preconditions = { uid = metadata.uid } })
  elseif pod.status.phase == "Pending" then
    local patch = { metadata = { resourceVersion = metadata.resourceVersion }, status = api.running_status() }
    status = client:try("PATCH", path .. "/status", patch, "application/merge-patch+json")
  end
  -- A conflict is followed by a newer event. After anything worse, a new watch goes over every pod again.
  assert(status > 0 and status < 429, status)
end

while true do
  print(pcall(client.watch, client, WATCH, attend))
  socket.sleep(0.2)
  collectgarbage()
end
