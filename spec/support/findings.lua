-- Reads what `autoscaler doctor -o json` printed.
local assert = require("luassert")
local json = require("spec.support.json")

local findings = {}
local Report = {}
Report.__index = Report

-- `result` is { status, stdout, stderr }. It also checks what holds for every report.
function findings.read(result)
  assert(result.status <= 1, result.stderr)
  local report = setmetatable(json.decode(result.stdout), Report)
  report.text = result.stdout
  assert.equal(report.problems > 0 and 1 or 0, result.status)
  for _, finding in ipairs(report.findings) do
    assert(finding.severity == "ok" or #finding.remedy > 0, finding.message)
  end
  return report
end

-- The first finding of that check whose message matches the Lua pattern, or nil.
function Report:find(check, pattern)
  for _, finding in ipairs(self.findings) do
    if finding.check == check and finding.message:find(pattern) then
      return finding
    end
  end
end

-- Asserts that there is such a finding. Returns its remedy.
function Report:expect(severity, check, pattern)
  local finding = self:find(check, pattern)
  assert(finding, ("no finding of %s matches %q in\n%s"):format(check, pattern, self.text))
  assert.equal(severity, finding.severity, finding.message)
  return finding.remedy
end

return findings
