-- The ways to install, with the binary that is built already. `make test-install` does them from nothing.
local files = require("spec.support.files")
local installed = require("spec.support.installed")
local process = require("spec.support.process")

local BINARY = files.absolute("build/autoscaler")

describe("the source archive", function()
  local source, stage

  setup(function()
    source, stage = installed.unpack_source(), files.temp_dir()
    installed.shell(source, 'make install BINARY="$1" DESTDIR="$2/with space" PREFIX=/opt', BINARY, stage)
    installed.shell(source, 'make deb BINARY="$1" OUT="$2"', BINARY, stage)
    installed.shell(source, 'scripts/image-root "$1" "$2/image"', BINARY, stage)
    files.remove(source)
  end)

  it("installs a program that works with the source gone", function()
    installed.check(stage .. "/with space/opt")
  end)

  it("makes a Debian package that does too, and that names its libraries", function()
    local depends = installed.shell(stage, "dpkg-deb --extract *.deb deb && dpkg-deb --field *.deb Depends")
    assert.matches("libcurl4.*libluajit.*tzdata", depends)
    installed.check(stage .. "/deb/usr")
  end)

  it("makes an image's file system, in which ./cluster-autoscaler has all that it needs", function()
    local root = stage .. "/image"
    local command = installed.in_image(root, "plan", "-f-", "--expander=priority,least-waste")
    assert.matches("^Plan: add 2 nodes", process.output(command, { stdin = files.read("examples/shop.yaml") }))
    installed.shell(root, "test -s etc/ssl/certs/ca-certificates.crt -a -s usr/share/zoneinfo/Europe/Berlin")
    installed.shell(root, "test -s usr/share/doc/libev4*/copyright && grep -qx 'Package: libc6' var/lib/dpkg/status")
  end)
end)
