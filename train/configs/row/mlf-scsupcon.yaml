model:
  fusion: {convolution: false}
losses: {supcon: 1, lbcl: 0}
