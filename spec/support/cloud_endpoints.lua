-- Environment variables given to every process that a spec starts, to keep cloud, token and metadata endpoints on
-- loopback. A spec that runs a fake overrides the ones it serves.

-- Nothing listens on port 1, and free_port never hands it out.
local HOST = "127.0.0.1:1"
local URL = "http://" .. HOST

return function()
  return {
    AWS_ENDPOINT_URL = URL,
    AWS_ENDPOINT_URL_SQS = URL,
    AWS_ENDPOINT_URL_SSO = URL,
    AWS_ENDPOINT_URL_SSO_OIDC = URL,
    AWS_CONTAINER_SERVICE_ENDPOINT = URL,
    AWS_ENDPOINT_URL_PRICING = URL,
    AWS_EC2_METADATA_SERVICE_ENDPOINT = URL,

    CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE = URL,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDBILLING = URL,
    CLOUDSDK_AUTH_TOKEN_HOST = URL,
    GCE_METADATA_HOST = HOST,

    HOSTED_RESOURCE_PROXY_URL = URL,
    ARM_BASE_URL_FOR_AP_CLIENT = URL,
    AZURE_RETAIL_PRICES_ENDPOINT = URL,
    AZURE_AUTHORITY_HOST = URL,
    AZURE_POD_IDENTITY_AUTHORITY_HOST = URL,

    ALIBABA_CLOUD_ESS_ENDPOINT = URL,
    ALIBABA_CLOUD_ECS_ENDPOINT = URL,
    ALIBABA_CLOUD_VPC_ENDPOINT = URL,
    ALIBABA_CLOUD_STS_ENDPOINT = URL,
    METADATA_ENDPOINT = URL,
  }
end
