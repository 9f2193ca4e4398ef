"""Files into a store. Posts that `score` has not judged are scored on the way."""
