# Not in the paper. It sees the same augmented views, so only the loss differs.
losses: {supcon: 0, lbcl: 0}
