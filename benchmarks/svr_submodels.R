# The peer for speed_svr.py: SVR sub-models as in Kundu et al. (2012), on e1071 and fpc.
#
#   Rscript svr_submodels.R train.csv test.csv
#
# It does what `plimsoll fit --method svr --submodels output --transform none` does: a
# five-fold validation of the whole method, then one fit to all runs. It prints the wall
# and CPU seconds of that, and then a prediction for each test row. Loading is not timed.
suppressMessages({
  library(e1071)
  library(fpc)
})
set.seed(1)
paths <- commandArgs(trailingOnly = TRUE)

# For each row of `inputs`, how far it lies outside a box, in shares of `span`.
distance <- function(inputs, box, span) {
  columns <- t(inputs)
  sqrt(colSums((pmax(box[1, ] - columns, columns - box[2, ], 0) / span)^2))
}

fit_submodels <- function(inputs, outputs) {
  clusters <- pamk(outputs)$pamobject
  labels <- match(clusters$clustering, order(clusters$medoids))
  min_rows <- 2 * (ncol(inputs) + 1)
  while (max(labels) > 1 && min(tabulate(labels)) < min_rows) {
    joined <- labels >= max(2, which.min(tabulate(labels)))
    labels[joined] <- labels[joined] - 1
  }
  span <- apply(inputs, 2, function(values) diff(range(values)))
  parts <- lapply(seq_len(max(labels)), function(label) {
    box <- apply(inputs[labels == label, ], 2, range)
    inside <- distance(inputs, box, span) == 0
    varying <- box[2, ] > box[1, ]
    tuned <- tune(
      svm, inputs[inside, varying, drop = FALSE], outputs[inside],
      ranges = list(cost = c(1, 10, 100), gamma = c(0.1, 0.3, 1)),
      epsilon = 0.1, fitted = FALSE,
      tunecontrol = tune.control(cross = 5, error.fun = function(a, b) mean(abs(a - b)))
    )
    list(box = box, varying = varying, model = tuned$best.model)
  })
  list(parts = parts, span = span)
}

# The average of the regions that hold a row, or else the nearest region's answer.
predict_submodels <- function(fitted, inputs) {
  distances <- sapply(fitted$parts, function(part) distance(inputs, part$box, fitted$span))
  answers <- sapply(fitted$parts, function(part) {
    predict(part$model, inputs[, part$varying, drop = FALSE])
  })
  chosen <- distances == apply(distances, 1, min)
  rowSums(answers * chosen) / rowSums(chosen)
}

took <- system.time({
  train <- as.matrix(read.csv(paths[1]))
  inputs <- train[, -ncol(train)]
  outputs <- train[, ncol(train)]
  folds <- sample(rep_len(1:5, nrow(train)))
  for (fold in 1:5) {
    kept <- folds != fold
    predict_submodels(fit_submodels(inputs[kept, ], outputs[kept]), inputs[!kept, ])
  }
  fitted <- fit_submodels(inputs, outputs)
})
test <- as.matrix(read.csv(paths[2]))[, colnames(inputs)]
cat(took[["elapsed"]], took[["user.self"]] + took[["sys.self"]], predict_submodels(fitted, test))
