losses: {supcon: 1, lbcl: 1}
