data {
  int rows;
  int columns;
  int classes;
  matrix[rows, columns] x;
  array[rows] int y;
  vector[2] rate_prior;
  real mean_sd;
  real bound;
}
transformed data {
  array[rows] int by_class = sort_indices_asc(y);
  matrix[rows, columns] sorted = x[by_class];
  array[classes] int sizes = zeros_int_array(classes);
  for (label in y) {
    sizes[label] += 1;
  }
  array[classes] int ends = cumulative_sum(sizes);
}
parameters {
  matrix[classes, columns] mean;
  array[classes] cholesky_factor_cov[columns] factor;
  real<lower=0, upper=1> row_rate;
  simplex[classes] class_weights;
}
model {
  to_vector(mean) ~ normal(0, mean_sd);
  row_rate ~ beta(rate_prior[1], rate_prior[2]);
  sizes ~ multinomial(class_weights);
  real bad = log(row_rate) - columns * log(2 * bound);
  for (c in 1:classes) {
    factor[c] ~ wishart_cholesky(columns + 2, identity_matrix(columns));
    real peak = log1m(row_rate) + sum(log(diagonal(factor[c]))) - 0.5 * columns * log(2 * pi()) - bad;
    matrix[sizes[c], columns] own = sorted[ends[c] - sizes[c] + 1:ends[c]];
    vector[sizes[c]] squares = rows_dot_self(own * factor[c] - rep_matrix(mean[c] * factor[c], sizes[c]));
    target += sizes[c] * bad + sum(log1p_exp(peak - 0.5 * squares));
  }
}
