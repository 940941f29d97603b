"""`evis-bayes`: a probit Gaussian process learned from history and updated in the target."""
