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
  matrix<lower=0>[classes, columns] precision;
  vector<lower=0, upper=1>[columns] cell_rate;
  simplex[classes] class_weights;
}
model {
  to_vector(mean) ~ normal(0, mean_sd);
  to_vector(precision) ~ gamma(1.5, 0.5);
  cell_rate ~ beta(rate_prior[1], rate_prior[2]);
  sizes ~ multinomial(class_weights);
  for (j in 1:columns) {
    real bad = log(cell_rate[j] / (2 * bound));
    for (c in 1:classes) {
      real peak = log1m(cell_rate[j]) + 0.5 * log(precision[c, j] / (2 * pi())) - bad;
      vector[sizes[c]] squares = square(sorted[ends[c] - sizes[c] + 1:ends[c], j] - mean[c, j]);
      target += sizes[c] * bad + sum(log1p_exp(peak - 0.5 * precision[c, j] * squares));
    }
  }
}
