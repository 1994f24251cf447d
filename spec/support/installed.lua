-- What must hold of an installed program, however it was installed.
local assert = require("luassert")
local files = require("spec.support.files")
local p = require("spec.support.planning")
local process = require("spec.support.process")

local installed = {}

-- Runs a line of shell in `cwd`, and returns its stdout.
function installed.shell(cwd, line, ...)
  return process.output({ "sh", "-ec", line, "sh", ... }, { cwd = cwd, timeout = 1800 })
end

-- Unpacks the result of `make dist`, and returns its folder.
function installed.unpack_source()
  local folder = files.temp_dir()
  installed.shell(".", 'make dist OUT="$1" && cd "$1" && tar xf autoscaler-*.tar.gz', folder)
  return folder .. "/" .. installed.shell(folder, "printf %s */")
end

function installed.check(prefix)
  local elsewhere, program = files.temp_dir(), prefix .. "/bin/autoscaler"
  local plan = process.output(
    { program, "plan", "-f-" },
    { cwd = elsewhere, stdin = p.encode({ p.group("a"), p.pod("web-1") }) }
  )
  assert.matches("^Plan: add 1 node", plan)
  installed.shell(elsewhere, '"$1" policy new mine && "$1" test . && "$1" demo', program)
  assert.matches("^autoscaler %d+%.%d+%.%d+\n$", process.output({ prefix .. "/bin/kubectl-autoscaler", "--version" }))
  assert.matches("@class autoscaler.Node", files.read(prefix .. "/share/autoscaler/lua/autoscaler/types.lua"), 1, true)
  installed.shell(
    prefix .. "/share",
    [[
    test -s man/man1/autoscaler.1* -a -s bash-completion/completions/autoscaler -a -s zsh/*/_autoscaler
    test -s fish/vendor_completions.d/autoscaler.fish -a -s doc/autoscaler/deploy/crds/podautoscaler.yaml
    grep -qs Olivine doc/autoscaler/NOTICE doc/autoscaler/copyright]]
  )
end

-- Runs the image's file system as a container would, as far as this user may. Returns the command.
function installed.in_image(root, ...)
  if process.run({ "unshare", "--map-root-user", "true" }).status == 0 then
    return { "unshare", "--map-root-user", "--root=" .. root, "--wd=/", "./cluster-autoscaler", ... }
  end
  local loader = installed.shell(root, "find . -name 'ld-linux*' | head -n 1"):match("[^\n]+")
  local libraries = installed.shell(root, "dirname $(find $PWD -name 'libcurl*.so*')"):match("[^\n]+")
  return { root .. "/" .. loader, "--library-path", libraries, root .. "/cluster-autoscaler", ... }
end

return installed
