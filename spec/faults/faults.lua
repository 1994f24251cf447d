-- The faults that a seeded run draws from. Each takes the run, a replica and the run's own source of numbers, and
-- is over by itself within LONGEST seconds.
local workload = require("spec.faults.workload")

local faults = { LONGEST = 130 }

local function pick(draw, choices)
  return choices[draw(1, #choices)]
end

local function gateway_rule(rule_from)
  return function(world, replica, draw)
    local seconds, rule = draw(5, 40), rule_from(draw)
    replica.gateway:misbehave(seconds, rule)
    world.invariants:excuse_lag(replica, (rule.delay or rule.swallow) and seconds or -100)
    return ("for %d s on %q"):format(seconds, rule.match or "")
  end
end

local function cloud_mishap(kinds, how)
  return function(world, _, draw)
    local chosen = pick(draw, kinds)
    world.cloud:mishandle(chosen, how, draw(1, 6))
    return chosen
  end
end

local function expect_unhealthy_after(world, replica, seconds)
  world:after(seconds, function()
    world.invariants:expect_unhealthy(replica)
  end)
end

local function for_cheap_group(field, value_from)
  return function(world, _, draw)
    local group, seconds = world.cloud.groups.cheap, draw(30, faults.LONGEST)
    group[field], group.unreliable = value_from(draw), true
    world:after(seconds, function()
      group[field] = nil
    end)
    return ("for %d s"):format(seconds)
  end
end

local WRITES, CALLS = { "grow", "remove", "grow remove shrink" }, { "list", "grow remove shrink", "list machines grow" }
local WATCHED = { "/pods", "/nodes", "/poddisruptionbudgets", "/replicasets" }

local function reading_after_write_fails(world, _, draw)
  local failures = draw(9, 30)
  world.cloud:mishandle("grow remove", function(cloud, call)
    call.run()
    cloud:mishandle("list", "lose_request", failures)
  end, 1)
end

-- Acts at the next write that taints a node, evicts a pod or resizes a group.
local function at_next_step(act)
  return function(world, _, draw)
    local steps_left, seconds = draw(1, 3), draw(35, 60)
    world:on("changed", function(replica, node)
      local tainted = workload.has_taint(node, workload.DELETION_TAINT)
      steps_left = steps_left - ((tainted or not node) and 1 or 0)
      if steps_left == 0 and not world.calm then
        steps_left = math.huge
        world:note("the trap springs")
        act(world, replica, seconds, tainted and node.metadata.name)
      end
    end)
  end
end

faults.all = {
  -- Between the daemon and the API server
  ["dropped connections"] = function(_, replica)
    replica.gateway:cut()
  end,
  ["half-open connections"] = function(world, replica)
    replica.gateway:silence()
    world.invariants:excuse_lag(replica)
  end,
  ["a silent watch"] = function(world, replica, draw)
    local resource = pick(draw, WATCHED)
    replica.gateway:silence(resource .. "$")
    world.invariants:excuse_lag(replica)
    return resource
  end,
  ["a black hole"] = function(world, replica)
    replica.gateway:silence()
    replica.gateway:misbehave(faults.LONGEST, { swallow = true })
    world.invariants:excuse_lag(replica)
    expect_unhealthy_after(world, replica, faults.LONGEST - 2)
  end,
  ["an outage"] = function(world, replica, draw)
    local seconds = draw(5, 70)
    replica.gateway:cut()
    replica.gateway:misbehave(seconds, { reset = true })
    if seconds > 50 then
      expect_unhealthy_after(world, replica, seconds - 2)
    end
    return ("for %d s"):format(seconds)
  end,
  ["stalled answers"] = gateway_rule(function(draw)
    return { delay = draw(2, 40), share = 0.5 }
  end),
  ["lost answers"] = gateway_rule(function()
    return { match = "^P", lose_answer = true, share = 0.5 }
  end),
  ["cut-off lists"] = function(_, replica, draw)
    local resource, how = pick(draw, WATCHED), pick(draw, { "cut", "whole" })
    replica.gateway:misbehave(draw(60, faults.LONGEST), { match = "^GET .*" .. resource .. "%?", truncate = how })
    replica.gateway:expire(resource .. "$")
    return resource
  end,
  ["401 after rotation"] = function(_, replica, draw)
    replica.gateway:rotate_token(draw(0, 15))
    replica.gateway:cut()
  end,
  ["403"] = function(_, replica, draw)
    local resource = pick(draw, { "/eviction", "/leases", unpack(WATCHED) })
    replica.gateway:misbehave(draw(5, 40), { match = resource, status = 403 })
    replica.gateway:expire(resource .. "$")
    return resource
  end,
  ["404"] = function(_, replica, draw)
    local resource = pick(draw, WATCHED)
    replica.gateway:misbehave(draw(5, 40), { match = "^GET .*" .. resource .. "%?", status = 404 })
    replica.gateway:expire(resource .. "$")
    return resource
  end,
  ["409"] = gateway_rule(function(draw)
    return { match = pick(draw, { "^PUT", "^PUT .*/nodes/" }), status = 409, share = 0.9 }
  end),
  ["410"] = function(_, replica, draw)
    replica.gateway:expire(pick(draw, { "", unpack(WATCHED) }))
  end,
  ["429"] = gateway_rule(function(draw)
    return { match = pick(draw, { "", "/pods", "/nodes" }), status = 429, share = 0.8 }
  end),
  ["5xx"] = gateway_rule(function(draw)
    return { match = pick(draw, { "", "/pods", "/nodes" }), status = pick(draw, { 500, 502, 503, 504 }), share = 0.7 }
  end),
  ["a lost Lease"] = function(_, replica, draw)
    replica.gateway:misbehave(draw(25, 60), { match = "/leases", [pick(draw, { "swallow", "reset" })] = true })
  end,

  -- The process
  ["SIGKILL"] = function(_, replica)
    replica:signal("KILL")
  end,
  ["SIGTERM"] = function(_, replica)
    replica:signal("TERM")
  end,
  ["a freeze"] = function(world, replica, draw)
    local seconds = draw(5, 60)
    replica:freeze(seconds)
    world.invariants:excuse_lag(replica, -60)
    return ("for %d s"):format(seconds)
  end,
  ["a clock jump"] = function(_, replica, draw)
    replica.wall_error = replica.wall_error == -7200 and 0 or pick(draw, { -7200, 200 })
    replica.clock:set_wall_error(replica.wall_error)
    return ("to %+d s"):format(replica.wall_error)
  end,
  ["a kill at the next step"] = at_next_step(function(_, replica)
    replica:signal("KILL")
  end),
  ["a freeze at the next step"] = at_next_step(function(world, replica, seconds)
    -- The answer is then waiting when it wakes, with the Lease long gone.
    replica.gateway:misbehave(8, { match = "^GET .*/nodes/", delay = 3 })
    world:after(6, function()
      replica:freeze(seconds)
    end)
    world.invariants:excuse_lag(replica, -50)
  end),
  ["a pod that arrives after the taint"] = at_next_step(function(world, _, seconds, node)
    return node and world.workload:add_bare_pod(seconds, node)
  end),
  ["pods that are protected in mid-drain"] = function(world, _, draw)
    local seconds, sprung = draw(35, 60), false
    world:on("changed", function(replica, node)
      if sprung or world.calm or not workload.has_taint(node, workload.DELETION_TAINT) then
        return
      end
      sprung = world.workload:protect_pods_on(node.metadata.name, seconds)
      -- The drain must last long enough for the daemon to see the annotation.
      if sprung then
        replica.gateway:misbehave(10, { match = "^POST .*/eviction", status = 429 })
      end
    end)
  end,
  ["a restart with a broken policy"] = function(world, replica, draw)
    local how = pick(draw, { "broken", "deleted" })
    -- A daemon cannot keep to a policy that no leader has had the time to store.
    if world.policy_stored then
      world:spoil_policy(how, draw(40, faults.LONGEST))
    end
    replica:signal("KILL")
    return how
  end,

  -- The cloud
  ["cloud: providerIDs that are spelt differently"] = for_cheap_group("respell", function(draw)
    return pick(draw, {
      string.upper,
      function(id)
        return (id:gsub(":///", "://"))
      end,
    })
  end),
  ["cloud: providerIDs that come late"] = for_cheap_group("id_delay", function(draw)
    return draw(60, faults.LONGEST)
  end),
  ["cloud: throttling"] = cloud_mishap(CALLS, "throttled"),
  ["cloud: a refusal"] = cloud_mishap(CALLS, "denied"),
  ["cloud: 5xx"] = cloud_mishap(CALLS, function()
    return { 503, "", garbled = true } -- with no body, as from a load balancer
  end),
  ["cloud: garbled answers"] = cloud_mishap(CALLS, "garbled"),
  ["cloud: lost requests"] = cloud_mishap(CALLS, "lose_request"),
  ["cloud: lost answers"] = cloud_mishap(WRITES, "lose_answer"),
  ["cloud: a lost answer, and then an outage"] = reading_after_write_fails,
  ["cloud: stalled answers"] = function(world, _, draw)
    local seconds = draw(5, 40)
    world.cloud:mishandle(pick(draw, CALLS), function(_, call, request)
      local reply = call.run()
      world.invariants:excuse_lag(request.replica, -50)
      world:after(seconds, function()
        request.answer(reply)
      end)
      return "held"
    end, 1)
  end,
  ["cloud: reads that lag"] = function(world, _, draw)
    world.cloud:lag()
    world:after(draw(2, 6), function()
      world.cloud:catch_up()
    end)
  end,
  ["cloud: rotated credentials"] = function(world)
    world.cloud:rotate()
    world.cloud:revoke()
  end,
  ["cloud: no capacity"] = for_cheap_group("starved", function()
    return true
  end),
  ["cloud: machines that register late or never"] = for_cheap_group("boot", function(draw)
    return pick(draw, { draw(40, 100), math.huge })
  end),
}

return faults
