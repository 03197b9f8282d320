# Times the R package vpc on obs.csv and sim.csv in a folder, and prints the seconds. Usage: vpc.R REPEATS FOLDER WORK
suppressMessages(library(vpc))
arguments <- commandArgs(trailingOnly = TRUE)
obs <- as.data.frame(data.table::fread(file.path(arguments[2], "obs.csv")))
sim <- as.data.frame(data.table::fread(file.path(arguments[2], "sim.csv")))
edges <- c(0, 0.75, 1.5, 2.5, 3.5, 5, 7, 10, 15, 21, 40)

works <- list(
  both = function() {
    for (corrected in c(FALSE, TRUE)) vpc(sim = sim, obs = obs, bins = edges, pred_corr = corrected, vpcdb = TRUE)
  },
  events = function() {
    names <- list(id = "ID", dv = "DV", idv = "TIME")
    vpc_tte(sim = sim, obs = obs, obs_cols = names, sim_cols = c(names, sim = "REP"), vpcdb = TRUE)
  }
)
timed <- function() system.time(suppressWarnings(suppressMessages(works[[arguments[3]]]())))[["elapsed"]]
invisible(capture.output(seconds <- replicate(as.integer(arguments[1]), timed())))
cat(median(seconds), "\n")
