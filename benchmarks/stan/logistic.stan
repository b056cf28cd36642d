data {
  int rows;
  int columns;
  int classes;
  matrix[rows, columns] x;
  array[rows] int y;
  vector[2] rate_prior;
  real coef_sd;
}
transformed data {
  matrix[rows, classes] given = rep_matrix(0, rows, classes);
  for (i in 1:rows) {
    given[i, y[i]] = 1;
  }
}
parameters {
  array[columns] sum_to_zero_vector[classes] coef;
  sum_to_zero_vector[classes] intercept;
  real<lower=0, upper=1> label_rate;
}
model {
  matrix[columns, classes] weights;
  for (j in 1:columns) {
    coef[j] ~ normal(0, coef_sd);
    weights[j] = coef[j]';
  }
  intercept ~ normal(0, coef_sd);
  label_rate ~ beta(rate_prior[1], rate_prior[2]);
  matrix[rows, classes] odds = exp(x * weights + rep_matrix(intercept', rows));
  vector[rows] chance = rows_dot_product(odds, given) ./ (odds * ones_vector(classes));
  target += sum(log(label_rate / classes + (1 - label_rate) * chance));
}
