-- The page of `simulate --report` in headless Chromium. `make check-report` runs this.
local autoscaler = require("spec.support.autoscaler")
local files = require("spec.support.files")
local json = require("spec.support.json")
local process = require("spec.support.process")
local simulating = require("spec.support.simulating")

local function chromium(page, ...)
  local command = {
    "chromium",
    "--headless",
    "--no-sandbox", -- CI runs as root, and the page is our own
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--allow-file-access-from-files",
    "--user-data-dir=" .. files.temp_dir(),
    "file://" .. page,
    ...,
  }
  return process.output(command, { timeout = 300 })
end

-- The report forbids scripts, so a page around it does the measuring.
local INSPECTOR = [[
<body><script>
function inspect(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const inside = (part, whole) => part.left >= whole.left - 1 && part.right <= whole.right + 1
    && part.top >= whole.top - 1 && part.bottom <= whole.bottom + 1;
  document.body.textContent = encodeURIComponent(JSON.stringify({
    tags: [...new Set(all("*").map(element => element.localName))].sort(),
    charts: all("svg").map(chart => ({
      label: chart.getAttribute("aria-label"),
      top: box(chart).top,
      lines: [...chart.querySelectorAll(".line, .area")].filter(line => line.getBBox().height > 5).length,
      spills: [...chart.children].filter(part => !inside(box(part), box(chart))).length,
    })),
    keys: all(".key").map(key => key.textContent),
    reasons: all("details small").length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
  }));
}
</script><iframe src="report.html" width="1200" height="900" onload="inspect(this)"></iframe>
]]

local function inspect(folder)
  local dom = chromium(files.write(folder .. "/inspector.html", INSPECTOR), "--dump-dom")
  return json.decode((assert(dom:match("<body>(%%.-)%s*</body>"), dom):gsub("%%(%x%x)", function(code)
    return string.char(tonumber(code, 16))
  end)))
end

describe("the report", function()
  local folder, page

  setup(function()
    folder = files.temp_dir()
    local call =
      { "simulate", "examples/five_groups.yaml", "--against=priority.lua", "--report", folder .. "/report.html" }
    assert.equal(0, autoscaler.run(call).status)
    page = inspect(folder)
  end)

  it("draws five charts for each run, side by side, each within its frame", function()
    assert.equal(10, #page.charts)
    for index, chart in ipairs(page.charts) do
      assert.is_true(chart.lines > 0, chart.label)
      assert.equal(0, chart.spills, chart.label)
      assert.equal(page.charts[index + index % 2].top, chart.top)
    end
    assert.is_false(page.overflows)
  end)

  it("gives the reasons for decisions, and fetches nothing", function()
    assert.is_true(page.reasons > 10)
    assert.equal(0, page.fetched)
  end)

  it("shows names as they are written, and makes no element of them", function()
    local name, other = [[</text></svg><img src=x onerror='alert(1)'>&amp;"]], files.temp_dir()
    local objects = { simulating.scenario(), simulating.group(name), simulating.deployment("web", 4) }
    assert.equal(0, simulating.run(objects, "--against=price --report " .. other .. "/report.html").status)
    local odd = inspect(other)
    assert.equal(name, odd.keys[1])
    local usual = { p = true }
    for _, tag in ipairs(page.tags) do
      usual[tag] = true
    end
    for _, tag in ipairs(odd.tags) do
      assert.is_true(usual[tag], tag)
    end
  end)

  it("can be photographed", function()
    chromium(folder .. "/report.html", "--window-size=1200,1068", "--screenshot=" .. folder .. "/full.png")
    process.output({ "pngquant", "--force", "--output=build/report.png", "64", folder .. "/full.png" })
    assert.is_true(#files.read("build/report.png") > 10000)
  end)
end)
