# Collapsed Gibbs sampling for LDA. `data` holds what `bentcoin export` writes.
sampler <- function(data, draws) {
  z <- sample.int(data$K, data$N, replace = TRUE)
  by_document <- matrix(tabulate(z + data$K * (data$doc - 1), data$K * data$M), data$K)
  by_word <- matrix(tabulate(z + data$K * (data$w - 1), data$K * data$V), data$K)
  totals <- tabulate(z, data$K)
  trace <- matrix(0L, draws, data$N)
  for (sweep in -199:draws) {
    for (n in seq_len(data$N)) {
      d <- data$doc[n]; w <- data$w[n]; k <- z[n]
      by_document[k, d] <- by_document[k, d] - 1
      by_word[k, w] <- by_word[k, w] - 1
      totals[k] <- totals[k] - 1
      weights <- (by_document[, d] + data$alpha) * (by_word[, w] + data$beta[w]) / (totals + sum(data$beta))
      z[n] <- k <- sample.int(data$K, 1, prob = weights)
      by_document[k, d] <- by_document[k, d] + 1
      by_word[k, w] <- by_word[k, w] + 1
      totals[k] <- totals[k] + 1
    }
    if (sweep > 0) trace[sweep, ] <- z
  }
  list(z = trace)
}
