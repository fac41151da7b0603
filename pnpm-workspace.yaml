packages:
  - packages/*
  - examples/*
  - bench
  - docs
