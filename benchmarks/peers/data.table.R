# Prints the median seconds that data.table::fread takes to read a file on all cores.
# Usage: data.table.R REPEATS FILE plain|nonmem|comma|gz
library(data.table)
setDTthreads(0)
arguments <- commandArgs(trailingOnly = TRUE)
file <- arguments[2]

read <- switch(arguments[3],
  plain = function() fread(file),
  comma = function() fread(file, sep = ";", dec = ","),
  nonmem = function() fread(cmd = paste("grep -v -e TABLE -e ID", shQuote(file))),
  gz = function() fread(cmd = paste("gzip -dc", shQuote(file)))
)
seconds <- replicate(as.integer(arguments[1]), {
  gc()
  start <- Sys.time()
  stopifnot(ncol(read()) >= 7)
  as.numeric(Sys.time() - start, units = "secs")
})
cat(median(seconds), "\n")
