# ConsensusClusterPlus on a table with samples in columns: k 2 to MAX_K, 300 resamples of 80% of samples,
# Euclidean distance, centred features. Writes each sample's cluster at each k.
#   Rscript consensus_peer.R TABLE km|hc|pam MAX_K OUTPUT
arguments <- commandArgs(trailingOnly = TRUE)
values <- as.matrix(read.delim(arguments[1], row.names = 1, check.names = FALSE))
max_k <- as.integer(arguments[3])

# The package has no switch for its plots, so its drawing functions are emptied: only clustering is timed.
peer <- ConsensusClusterPlus::ConsensusClusterPlus
nothing <- function(...) NULL
drawing <- list(heatmap = nothing, legend = nothing, CDF = nothing, clusterTrackingPlot = nothing)
environment(peer) <- list2env(drawing, parent = environment(peer))

result <- peer(values - rowMeans(values), maxK = max_k, reps = 300, pItem = 0.8, pFeature = 1,
               clusterAlg = arguments[2], distance = "euclidean", seed = 1)
clusters <- sapply(2:max_k, function(k) result[[k]]$consensusClass)
colnames(clusters) <- paste0("k", 2:max_k)
write.table(data.frame(sample = colnames(values), clusters), arguments[4], sep = "\t", quote = FALSE, row.names = FALSE)
