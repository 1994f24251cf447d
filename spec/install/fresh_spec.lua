-- Each way to install, compiled from nothing, with its source removed before the program runs. `make test-install`.
local files = require("spec.support.files")
local installed = require("spec.support.installed")
local process = require("spec.support.process")

describe("a fresh build", function()
  it("from the source archive installs a program that works", function()
    local source, prefix = installed.unpack_source(), files.temp_dir()
    installed.shell(source, 'make install PREFIX="$1"', prefix)
    files.remove(source)
    installed.check(prefix)
  end)

  it("from a clone does, and so does its Debian package", function()
    local folder = files.temp_dir()
    installed.shell(folder, 'git clone --quiet "file://$1" clone', files.absolute("."))
    installed.shell(folder .. "/clone", 'make install deb PREFIX="$1/prefix" OUT="$1"', folder)
    files.remove(folder .. "/clone")
    installed.check(folder .. "/prefix")
    installed.shell(folder, "dpkg-deb --extract *.deb deb")
    installed.check(folder .. "/deb/usr")
  end)

  -- With no container engine, a root from debootstrap stands for the base image, and chroot for RUN.
  local is_root = process.output({ "id", "-u" }) == "0\n"
  (is_root and it or pending)("by the Dockerfile's steps gives an image that works (needs root)", function()
    local source, stages, root, workdir = installed.unpack_source(), {}, nil, "/"
    local steps = {}
    function steps.FROM(base, _, name)
      root, workdir = files.temp_dir(), "/"
      stages[name or "last"] = root
      installed.shell(root, "chmod 755 .")
      if base ~= "scratch" then
        assert.equal("debian:12-slim", base)
        installed.shell(root, "debootstrap --variant=minbase bookworm .")
      end
    end
    function steps.COPY(first, second, third)
      local stage = first:match("^%-%-from=(.*)")
      local from, to = stage and stages[stage] .. second or source .. first, stage and third or second
      installed.shell(".", 'mkdir -p "$2" && cp -a "$1/." "$2"', from, root .. to)
    end
    function steps.RUN(...)
      installed.shell(
        ".",
        'chroot "$1" sh -ec "$2"',
        root,
        ("export HOME=/root TMPDIR=/tmp; cd %s; %s"):format(workdir, table.concat({ ... }, " "))
      )
    end
    function steps.WORKDIR(path)
      workdir = path
    end
    local settings = {}
    for verb, rest in files.read("deploy/Dockerfile"):gmatch("\n(%u+) ([^\n]+)") do
      local step = steps[verb] or function(value)
        settings[verb] = value
      end
      step(unpack(require("spec.support.planning").words(rest)))
    end
    files.remove(source)
    files.remove(stages.build)

    local command = { "chroot", "--userspec=" .. settings.USER, root, settings.CMD:match('"(.*)"'), "plan", "-f-" }
    assert.matches("^Plan: add 2 nodes", process.output(command, { stdin = files.read("examples/shop.yaml") }))
  end)
end)
