# Seconds that calibmsm takes for one bootstrap resample, one person's pseudo-values, or a whole estimate.
# Usage: calibmsm.R REPEATS resample|pseudo|residuals|curves HISTORY PEOPLE PREDICTIONS HORIZON COVARIATE,COVARIATE
# Its time grows in step with both, so a few are timed and the cost of a call with fewer is taken off.
suppressMessages(library(calibmsm))
repeats <- as.integer(commandArgs(TRUE)[1])
arguments <- commandArgs(TRUE)[-1]
history <- read.csv(arguments[2])
people <- read.csv(arguments[3], stringsAsFactors = TRUE)
predictions <- read.csv(arguments[4])
predictions <- predictions[grep("^pstate", names(predictions))]
covariates <- strsplit(arguments[6], ",")[[1]]

exits <- unique(history[c("from", "to", "trans")])
transitions <- matrix(NA, ncol(predictions), ncol(predictions))
transitions[cbind(exits$from, exits$to)] <- exits$trans
attr(history, "trans") <- transitions
class(history) <- c("msdata", "data.frame")

timed <- function(...) {
  system.time(suppressWarnings(suppressMessages(
    calib_msm(history, people, j = 1, s = 0, t = as.numeric(arguments[5]), tp_pred = predictions, ...)
  )))[["elapsed"]]
}
# Mean calibration only, which is its nearest match to a residual and faster than its curves.
resamples <- function(count) {
  timed(w_covs = covariates, assess_moderate = FALSE, CI = 95, CI_R_boot = count)
}
pseudo <- function(count) timed(calib_type = "pv", pv_ids = people$id[seq_len(count)])

each <- function(task, extra) {
  task(2)
  (task(2 + extra) - task(2)) / extra
}
works <- list(
  resample = function() each(resamples, 30),
  pseudo = function() each(pseudo, 6),
  residuals = function() timed(w_covs = covariates, assess_moderate = FALSE),
  curves = function() timed(w_covs = covariates)
)
cat(median(replicate(repeats, works[[arguments[1]]]())), "\n")
