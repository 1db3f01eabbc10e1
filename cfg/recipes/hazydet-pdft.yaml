# Progressive domain fine-tuning (HazyDet, Algorithm 1): synthetic haze, then real. For a GPU; give path=.
base: hazydet
stages:
  - data: hazydet
  - data: hazydet-real
    freeze: 4  # through the third stage
    lr0: 0.00025
