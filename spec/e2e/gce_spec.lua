local Gce = require("spec.providers.support.gce")
local control_plane = require("spec.support.control_plane")
local daemon = require("spec.support.daemon")
local tablex = require("pl.tablex")

describe("the daemon in a pod, with no --cloud-provider", function()
  it("takes Google Cloud for granted, grows a group there, and counts its calls", function()
    local plane, cloud = control_plane.start({ scheduler = true }), Gce()
    cloud:add_group({ name = "web" })
    local container = { name = "app", image = "app", resources = { requests = { cpu = "1" } } }
    local spec = { containers = { container } }
    plane:create({ apiVersion = "v1", kind = "Pod", metadata = { name = "app" }, spec = spec })

    local env = tablex.union(cloud.env, (plane:pod_environment(plane.token)))
    local running = daemon.start({ "--nodes=" .. cloud:nodes_flag(0, 10, "web") }, { env = env })
    local labels = { resource = "instance_group_managers", verb = "create_instances" }
    running:wait_until("the order", function()
      repeat
      until not cloud.server:serve(0.02)
      return running:metric("cluster_autoscaler_gce_request_count", labels) == 1
    end)
    assert.equal(1, cloud:target("web"))
  end)
end)
