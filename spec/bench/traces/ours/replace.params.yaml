# A fifth of the defaults, as in `flags`.
minNodeAge: 2m
growthWindow: 6m
evictionCost: 10m
priceLifetime: 72m
roomLifetime: 24m
