# A PriceTable with every field of autoscaler.lua/v1. Later versions must still read this file as it is.
apiVersion: autoscaler.lua/v1
kind: PriceTable
metadata:
  name: list-prices
prices:
  c-4: {onDemand: 0.17, spot: 0.06}
  m-4: {onDemand: 0.192}
