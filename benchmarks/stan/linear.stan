data {
  int rows;
  int columns;
  matrix[rows, columns] x;
  vector[rows] y;
  vector[2] rate_prior;
  real coef_sd;
  real mean_sd;
  real bound;
}
parameters {
  real intercept;
  vector[columns] coef;
  real<lower=0> noise_precision;
  real<lower=0, upper=1> label_rate;
}
model {
  intercept ~ normal(0, mean_sd);
  coef ~ normal(0, coef_sd);
  noise_precision ~ gamma(1.5, 0.5);
  label_rate ~ beta(rate_prior[1], rate_prior[2]);
  real peak = log1m(label_rate) + 0.5 * log(noise_precision / (2 * pi()));
  vector[rows] good = peak - 0.5 * noise_precision * square(y - intercept - x * coef);
  real bad = log(label_rate / (2 * bound));
  target += rows * bad + sum(log1p_exp(good - bad));
}
