# CLMLF (Li et al. 2022).
model:
  fusion: {convolution: false}
losses: {supcon: 0, lbcl: 1, dbcl: 1}
