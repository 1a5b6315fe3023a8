study <- data.frame(
  id = 1:3,
  count = c(4L, NA, 6L),
  dose = factor(c("low", NA, "high"), levels = c("low", "high")),
  case = c(TRUE, FALSE, NA),
  town = c("\u00c5rhus", NA, "b"),
  day = as.Date(c("2020-01-02", NA, "1950-03-04"))
)
study$smoke <- structure(
  c(1, 2, 9), label = "Smokes now", labels = c(Yes = 1, No = 2), na_values = 9, class = "haven_labelled_spss"
)
study$notes <- list(1, "a", NULL)
seed <- 1
saveRDS(study, "saved_by_r.rds")
save(seed, study, file = "saved_by_r.RData")
