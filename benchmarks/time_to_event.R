# The R side of time_to_event.py. Arguments: a CSV file with event, duration, fold and predictors; then the times.
suppressMessages({library(survival); library(prodlim); library(riskRegression); library(cmprsk)})
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
times <- as.numeric(arguments[-1])
predictors <- setdiff(names(rows), c("event", "duration", "fold"))
formula <- reformulate(predictors, quote(Hist(duration, event)))

impute_medians <- function(target, source) {
  for (name in predictors) target[is.na(target[[name]]), name] <- median(source[[name]], na.rm = TRUE)
  target
}
measure_seconds <- function(expression) sum(system.time(expression)[c("user.self", "sys.self")])

cox_seconds <- measure_seconds({
  risk <- matrix(0, nrow(rows), length(times))
  for (fold in unique(rows$fold)) {
    train <- rows[rows$fold != fold, ]
    model <- CSC(formula, impute_medians(train, train))
    risk[rows$fold == fold, ] <- predictRisk(model, impute_medians(rows[rows$fold == fold, ], train), times, cause = 1)
  }
  score <- Score(list(cox = risk), Hist(duration, event) ~ 1, rows, times = times, cause = 1)
})
complete <- impute_medians(rows, rows)
fine_gray_seconds <- measure_seconds(crr(complete$duration, complete$event, complete[predictors], variance = FALSE))
cat(cox_seconds, fine_gray_seconds, score$AUC$score$AUC)
