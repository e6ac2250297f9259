"""What the counts mean, given how labels come. `estimate` is the only way from counts to ratios."""
