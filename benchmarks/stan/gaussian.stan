data {
  int rows;
  int columns;
  matrix[rows, columns] x;
  vector[2] rate_prior;
  real mean_sd;
  real bound;
}
parameters {
  row_vector[columns] mean;
  cholesky_factor_cov[columns] factor;
  real<lower=0, upper=1> row_rate;
}
model {
  mean ~ normal(0, mean_sd);
  factor ~ wishart_cholesky(columns + 2, identity_matrix(columns));
  row_rate ~ beta(rate_prior[1], rate_prior[2]);
  real bad = log(row_rate) - columns * log(2 * bound);
  real peak = log1m(row_rate) + sum(log(diagonal(factor))) - 0.5 * columns * log(2 * pi()) - bad;
  target += rows * bad + sum(log1p_exp(peak - 0.5 * rows_dot_self(x * factor - rep_matrix(mean * factor, rows))));
}
