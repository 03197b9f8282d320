# Times tidyvpc on obs.csv and sim.csv in a folder, and prints the seconds. Usage: tidyvpc.R REPEATS FOLDER WORK
suppressMessages({library(tidyvpc); library(data.table)})
arguments <- commandArgs(trailingOnly = TRUE)
repeats <- as.integer(arguments[1])
folder <- arguments[2]
work <- arguments[3]

obs <- fread(file.path(folder, "obs.csv"))[MDV == 0]
sim <- fread(file.path(folder, "sim.csv"))[MDV == 0]
edges <- c(0, 0.75, 1.5, 2.5, 3.5, 5, 7, 10, 15, 21, 40)

paired <- function() simulated(observed(obs, x = TIME, y = DV), sim, y = DV)
binned <- function(o) binning(o, bin = "breaks", breaks = edges)
both <- function(o) list(vpcstats(o), vpcstats(predcorrect(o, pred = PRED)))

works <- list(
  both = function() both(binned(paired())),
  strata = function() both(binned(stratify(paired(), ~GROUP))),
  blq = function() both(binned(censoring(paired(), blq = DV < LLOQ, lloq = LLOQ))),
  variability = function() {
    o <- binned(paired())
    list(vpcstats(o), vpcstats(predcorrect(o, pred = PRED, varcorr = TRUE)))
  },
  figures = function() {
    for (view in both(binned(paired()))) for (ending in c(".png", ".pdf")) {
      ggplot2::ggsave(tempfile(fileext = ending), plot(view), width = 3.25, height = 3.5, dpi = 300)
    }
  },
  binless = function() vpcstats(binless(paired())),
  categorical = function() vpcstats(binned(paired()), vpc.type = "categorical"),
  npde = function() npde(paired(), id = ID),
  qpc = local({
    statistics <- NULL
    function() {
      if (is.null(statistics)) statistics <<- vpcstats(binned(paired()))
      qpcstats(statistics)
    }
  })
)
seconds <- replicate(repeats, system.time(suppressWarnings(suppressMessages(works[[work]]())))[["elapsed"]])
cat(median(seconds), "\n")
