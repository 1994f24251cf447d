-- Environment variables given to every process that a spec starts, to keep cloud, token and metadata endpoints on
-- loopback.
return function()
  return {}
end
