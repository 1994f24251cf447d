-- Throwaway certificate authorities, made with the openssl command.
local files = require("spec.support.files")
local process = require("spec.support.process")

local certificates = {}
local Authority = {}
Authority.__index = Authority

local function make(folder, name, subject, extra)
  local pair = { cert = ("%s/%s.crt"):format(folder, name), key = ("%s/%s.key"):format(folder, name) }
  local command = { "openssl", "req", "-x509", "-days", "2", "-nodes", "-config", "/dev/null", "-subj", subject }
  local key = { "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", pair.key, "-out", pair.cert }
  for _, words in ipairs({ key, extra }) do
    for _, word in ipairs(words) do
      table.insert(command, word)
    end
  end
  process.output(command)
  return pair
end

-- Returns an authority whose `cert` and `key` are paths.
function certificates.authority()
  local folder = files.temp_dir()
  local self = make(folder, "ca", "/CN=" .. folder:match("[^/]+$"), { "-addext", "basicConstraints=critical,CA:TRUE" })
  self.folder, self.issued = folder, 0
  return setmetatable(self, Authority)
end

-- Returns { cert, key }, as paths. `names` is for servers: "IP:127.0.0.1,DNS:localhost".
function Authority:issue(subject, names)
  self.issued = self.issued + 1
  local extension = names and "subjectAltName=" .. names or "extendedKeyUsage=clientAuth"
  return make(self.folder, self.issued, subject, { "-CA", self.cert, "-CAkey", self.key, "-addext", extension })
end

return certificates
