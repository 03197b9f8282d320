# Seconds that calibmsm takes for one bootstrap resample, or for one person's pseudo-values.
# Usage: calibmsm.R resample|pseudo HISTORY PEOPLE PREDICTIONS HORIZON COVARIATE,COVARIATE
# Its time grows in step with both, so a few are timed and the cost of a call with fewer is taken off.
suppressMessages(library(calibmsm))
arguments <- commandArgs(TRUE)
history <- read.csv(arguments[2])
people <- read.csv(arguments[3], stringsAsFactors = TRUE)
predictions <- read.csv(arguments[4])
predictions <- predictions[grep("^pstate", names(predictions))]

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
  timed(w_covs = strsplit(arguments[6], ",")[[1]], assess_moderate = FALSE, CI = 95, CI_R_boot = count)
}
pseudo <- function(count) timed(calib_type = "pv", pv_ids = people$id[seq_len(count)])

task <- if (arguments[1] == "resample") resamples else pseudo
extra <- if (arguments[1] == "resample") 30 else 6
invisible(task(2))
cat((task(2 + extra) - task(2)) / extra, "\n")
