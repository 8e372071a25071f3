"""The stylist study: blind trials, their answers, and the ratings that come of them."""
