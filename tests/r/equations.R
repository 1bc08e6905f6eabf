# Trans-CLIME stated on lpSolve, so that the bridge can be tested in real R without the authors' code.
# Equation numbers are those of Li, Cai & Li (2023); scaling and constants are those of method="trans_clime_authors".
# The five functions at the end have the names and arguments that the bridge calls.

library(notNeededByTheBridge)

# The vector of least l1 norm within `level` of solving `a v = b`, or NAs if there is none.
least_l1 <- function(b, a, level) {
  signed <- cbind(a, -a)
  programme <- lpSolve::lp(
    "min", rep(1, ncol(signed)), rbind(signed, signed), rep(c("<=", ">="), each = length(b)), c(b + level, b - level)
  )
  if (programme$status == 0) drop(matrix(programme$solution, ncol = 2) %*% c(1, -1)) else b * NA
}

# Equations 9 and 11.
Myfastclime.s <- function(samples, rhs, level, scale = TRUE) {
  covariance <- cov(samples)
  solution <- apply(rhs, 2, least_l1, cor(samples), level) / tcrossprod(apply(samples, 2, sd))
  solution <- sweep(solution, 2, diag(rhs) / colSums(covariance * solution), "*")
  solved <- all(is.finite(solution))
  list(Theta.hat = if (solved) solution else solve(covariance + level * diag(ncol(rhs)), rhs), conv = solved)
}

# Equations 10 and 11.
Trans.CLIME <- function(training, sources, constant, agg, Theta.cl) {
  genes <- ncol(training)
  gap <- crossprod(Theta.cl, cov(sources)) - diag(genes)
  cut <- sum(abs(Theta.cl)) / genes * sqrt(log(genes) / nrow(training))
  divergence <- sign(gap) * pmax(abs(gap) - cut, 0)
  Myfastclime.s(sources, diag(genes) + t(divergence), 2 * constant * sqrt(log(genes) / nrow(sources)))$Theta.hat
}

# Equation 12.
Agg <- function(candidates, held_out) {
  gene <- seq_len(ncol(held_out))
  own_entry <- candidates[cbind(gene, seq_len(ncol(candidates)))]
  loss <- matrix(colSums(candidates * (cov(held_out) %*% candidates)) - 2 * own_entry, ncol = 2)
  candidates[, gene + length(gene) * (loss[, 2] < loss[, 1])]
}

# Equations 18 and 21: a row for each pair, with its two genes, p-value and z score.
DB.clime.FDR <- function(estimate, samples) {
  debiased <- estimate + t(estimate) - crossprod(estimate, cov(samples) %*% estimate)
  variance <- (tcrossprod(diag(estimate)) + estimate^2) / nrow(samples)
  pairs <- t(combn(ncol(samples), 2))
  z <- (debiased / sqrt(variance))[pairs]
  cbind(pairs, 2 * pnorm(-abs(z)), z)
}

# Equation 23.
BH.func <- function(pvalues, level) {
  m <- length(pvalues)
  controls <- function(t) m * 2 * pnorm(-t) <= level * max(sum(pvalues <= 2 * pnorm(-t)), 1)
  threshold <- Find(controls, seq(0, sqrt(2 * log(m / log(m))), by = 0.01), nomatch = sqrt(2 * log(m)))
  which(pvalues <= 2 * pnorm(-threshold))
}
