# Writes workspace.RData, which holds what the rdata package's writer can't: dates, labels, a model and a function.
visits <- data.frame(
  entry = as.Date(c("2010-01-05", NA, "1948-03-02")),
  town = factor(c("Zürich", NA, "Lyon")),
  smoker = c(TRUE, NA, FALSE),
  count = c(1L, NA, 3L)
)
visits$stroke <- structure(c(1, 2, NA), labels = c(No = 1, Yes = 2), label = "Had a stroke", class = "haven_labelled")
visits$scaled <- scale(c(1, 2, 3))
visits$matrix <- matrix(1:6, 3)
fit <- lm(count ~ smoker, visits)
increment <- compiler::cmpfun(function(x) x + 1)
save(visits, fit, increment, file = "workspace.RData")
