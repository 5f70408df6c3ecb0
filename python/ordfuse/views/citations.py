"""The works that a methods paragraph can cite."""

# Its paper's title and year are not known: see CITATION.cff.
METHOD = "the LAD-TD-ADLASSO method of Ji Yangying, Pan Yuchen and Huang Lei"

_JASA = "Journal of the American Statistical Association"
_JRSS = "Journal of the Royal Statistical Society, Series B"
_WORKS = {
    "Chen and Chen 2008": "Chen, J. and Chen, Z. (2008). Extended Bayesian information criteria "
    "for model selection with large model spaces. Biometrika 95, 759-771.",
    "Cox 1972": f"Cox, D. R. (1972). Regression models and life-tables. {_JRSS} 34, 187-220.",
    "Efron 1977": "Efron, B. (1977). The efficiency of Cox's likelihood function for censored "
    f"data. {_JASA} 72, 557-565.",
    "Fan and Li 2001": "Fan, J. and Li, R. (2001). Variable selection via nonconcave penalized "
    f"likelihood and its oracle properties. {_JASA} 96, 1348-1360.",
    "Gertheiss and Tutz 2009": "Gertheiss, J. and Tutz, G. (2009). Penalized regression with "
    "ordinal predictors. International Statistical Review 77, 345-365.",
    "Gertheiss and Tutz 2010": "Gertheiss, J. and Tutz, G. (2010). Sparse modeling of categorial "
    "explanatory variables. Annals of Applied Statistics 4, 2150-2180.",
    "Hansen 2000": "Hansen, B. E. (2000). Sample splitting and threshold estimation. "
    "Econometrica 68, 575-603.",
    "Koenker and Bassett 1978": "Koenker, R. and Bassett, G. (1978). Regression quantiles. "
    "Econometrica 46, 33-50.",
    "Machado and Santos Silva 2005": "Machado, J. A. F. and Santos Silva, J. M. C. (2005). "
    f"Quantiles for counts. {_JASA} 100, 1226-1237.",
    "Rao and Scott 1984": "Rao, J. N. K. and Scott, A. J. (1984). On chi-squared tests for "
    "multiway contingency tables with cell proportions estimated from survey data. "
    "Annals of Statistics 12, 46-60.",
    "Rubin 1987": "Rubin, D. B. (1987). Multiple Imputation for Nonresponse in Surveys. "
    "New York: Wiley.",
    "Tibshirani 1996": "Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. "
    f"{_JRSS} 58, 267-288.",
    "Wang and Leng 2008": "Wang, H. and Leng, C. (2008). A note on adaptive group lasso. "
    "Computational Statistics & Data Analysis 52, 5277-5286.",
    "Yuan and Lin 2006": "Yuan, M. and Lin, Y. (2006). Model selection and estimation in "
    f"regression with grouped variables. {_JRSS} 68, 49-67.",
    "Zou 2006": "Zou, H. (2006). The adaptive lasso and its oracle properties. "
    f"{_JASA} 101, 1418-1429.",
}


def cited_in(text: str) -> list[str]:
    """The references of the works that the text names, in alphabetical order."""
    return [reference for work, reference in _WORKS.items() if work in text]
