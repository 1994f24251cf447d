-- Help, the man page, completion, colour and the kubectl plugin.
local autoscaler = require("spec.support.autoscaler")
local control_plane = require("spec.support.control_plane")
local files = require("spec.support.files")
local lfs = require("lfs")
local process = require("spec.support.process")

local function output(...)
  return process.output({ autoscaler.path, ... })
end

local function commands()
  local names = {}
  for name in output("help"):match("Commands:(\n.-\n)\n"):gmatch("\n  (%S+)") do
    table.insert(names, name)
  end
  assert.is_true(#names > 10)
  return names
end

-- An environment in which the program has the names that `make install` gives it.
local function on_path()
  local folder = files.temp_dir()
  for _, name in ipairs({ "autoscaler", "kubectl-autoscaler", "kubectl_complete-autoscaler" }) do
    assert(lfs.link(autoscaler.path, folder .. "/" .. name, true))
  end
  return { PATH = folder .. ":" .. os.getenv("PATH") }
end

describe("help", function()
  it("has examples for each command, whose flags that command takes", function()
    for _, name in ipairs(commands()) do
      local examples = output(name, "--help"):match("\nExamples:(\n.-\n)\n")
      assert.matches("autoscaler " .. name, examples)
      local offered = output("__complete", name, "--")
      for flag in examples:gsub("kubectl [^|]*|", ""):gmatch(" (%-%-[%w-]+)") do
        assert.matches(flag .. "\t", offered, 1, true)
      end
    end
  end)

  it("makes a man page that groff accepts, with every command and flag", function()
    local page = process.run(
      { "groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n" },
      { stdin = output("help", "man") }
    )
    assert.equal("", page.stderr)
    for _, name in ipairs(commands()) do
      assert.matches("\n +autoscaler " .. name, page.stdout)
    end
    for flag in output("help", "flags"):gmatch("\n| `(%-%-[%w-]+)") do
      assert.matches(flag, page.stdout, 1, true)
    end
  end)

  it("gives one version, which is the chart's", function()
    local version = files.read("deploy/chart/Chart.yaml"):match("appVersion: (%S+)")
    assert.equal("autoscaler " .. version .. "\n", output("--version"))
    assert.equal(output("--version"), output("version"))
  end)
end)

describe("completion", function()
  local CASES = {
    ["autoscaler sna"] = "snapshot",
    ["autoscaler --context staging explain no"] = "node",
    ["autoscaler plan --stri"] = "--strict",
    ["autoscaler plan -o j"] = "json",
    ["autoscaler --cloud-provider=kw"] = "kwok",
    ["autoscaler policy show least_w"] = "least_waste.lua",
    ["autoscaler plan -f examples/sho"] = "examples/shop.yaml",
  }

  -- Each types the lines into the real shell, presses Tab, and prints what they have become.
  local SHELLS = {
    bash = { "bash --norc -i", "source <(autoscaler completion bash)" },
    zsh = { "zsh -f -i", "bindkey -e; autoload compinit; compinit -uD; source <(autoscaler completion zsh)" },
  }

  for shell, start in pairs(SHELLS) do
    it("works in " .. shell, function()
      local results, keys = files.temp_dir() .. "/results", { start[2] }
      for line in pairs(CASES) do
        table.insert(keys, ("%s\t\5 >>%s\1echo "):format(line, results))
      end
      -- Typed ahead of the shell's line editor, control keys would be the terminal's.
      local typist = ("stty raw; exec %s"):format(start[1])
      local env = on_path()
      env.TERM = "vt100"
      process.output(
        { "script", "-qec", typist, "/dev/null" },
        { stdin = table.concat(keys, "\n") .. "\nexit\n", env = env }
      )
      for line, word in pairs(CASES) do
        assert.matches(line:gsub("[^ =]+$", "") .. word .. "\n", files.read(results), 1, true)
      end
    end)
  end

  it("works in fish", function()
    for line, word in pairs(CASES) do
      local script = ("autoscaler completion fish | source; complete -C '%s'"):format(line)
      assert.matches(word, process.output({ "fish", "--no-config", "-c", script }, { env = on_path() }), 1, true)
    end
  end)

  it("offers no flag of another command", function()
    assert.equal(":4\n", output("__complete", "cost", "--stri"))
    assert.equal(2, autoscaler.run({ "completion", "csh" }).status)
  end)
end)

describe("as a kubectl plugin, it", function()
  local function kubectl(...)
    local env = on_path()
    env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT = "127.0.0.1", "1"
    return process.output({ control_plane.program("kubectl"), ... }, { env = env })
  end

  it("runs commands, and completes them", function()
    assert.matches("^Plan: ", kubectl("autoscaler", "plan", "-f", "examples/shop.yaml"))
    assert.matches("\n  kubectl autoscaler cost ", kubectl("autoscaler", "cost", "-h"))
    assert.matches("^doctor\t", kubectl("__complete", "autoscaler", "doc"))
  end)

  it("prints help when given no command, even in a pod", function()
    assert.matches("kubectl autoscaler COMMAND", kubectl("autoscaler"))
  end)
end)

describe("colour", function()
  local function on_terminal(env, redirect)
    local line = ("'%s' doctor -f examples/shop.yaml --profiling %s; true"):format(autoscaler.path, redirect or "")
    local text = process.output({ "script", "-qec", line, "/dev/null" }, { env = env })
    assert.matches("problem", text)
    return text
  end

  it("is for a terminal only, and never with NO_COLOR", function()
    assert.matches("\27[31mproblem", on_terminal({ TERM = "xterm" }), 1, true)
    assert.not_matches("\27", on_terminal({ TERM = "xterm", NO_COLOR = "1" }))
    assert.not_matches("\27", on_terminal({ TERM = "dumb" }))
    assert.not_matches("\27", on_terminal({ TERM = "xterm" }, "2>&1 | cat"))
  end)
end)
