"""The works that the methods paragraph can cite, by their citations."""

_WORKS = {
    "Andrzejewski et al., 2009": (
        "Andrzejewski, D., Zhu, X. and Craven, M. (2009). Incorporating domain knowledge into "
        "topic modeling via Dirichlet forest priors. Proceedings of ICML, 25–32."
    ),
    "Blei et al., 2003": (
        "Blei, D. M., Ng, A. Y. and Jordan, M. I. (2003). Latent Dirichlet allocation. Journal of "
        "Machine Learning Research, 3, 993–1022."
    ),
    "Boyd-Graber and Resnik, 2010": (
        "Boyd-Graber, J. and Resnik, P. (2010). Holistic sentiment analysis across languages: "
        "Multilingual supervised latent Dirichlet allocation. Proceedings of EMNLP, 45–55."
    ),
    "Egami et al., 2023": (
        "Egami, N., Hinck, M., Stewart, B. M. and Wei, H. (2023). Using imperfect surrogates for "
        "downstream inference: Design-based supervised learning for social science applications "
        "of large language models. Advances in Neural Information Processing Systems, 36."
    ),
    "Griffiths and Steyvers, 2004": (
        "Griffiths, T. L. and Steyvers, M. (2004). Finding scientific topics. Proceedings of the "
        "National Academy of Sciences, 101(suppl. 1), 5228–5235."
    ),
    "Hao and Paul, 2018": (
        "Hao, S. and Paul, M. J. (2018). Learning multilingual topics from incomparable corpora. "
        "Proceedings of COLING, 2595–2609."
    ),
    "Heyman et al., 2016": (
        "Heyman, G., Vulić, I. and Moens, M.-F. (2016). C-BiLDA: Extracting cross-lingual topics "
        "from non-parallel texts by distinguishing shared from unshared content. Data Mining and "
        "Knowledge Discovery, 30(5), 1299–1323."
    ),
    "Hopkins and King, 2010": (
        "Hopkins, D. J. and King, G. (2010). A method of automated nonparametric content analysis "
        "for social science. American Journal of Political Science, 54(1), 229–247."
    ),
    "Imbens and Kolesár, 2016": (
        "Imbens, G. W. and Kolesár, M. (2016). Robust standard errors in small samples: Some "
        "practical advice. Review of Economics and Statistics, 98(4), 701–712."
    ),
    "Magnusson et al., 2018": (
        "Magnusson, M., Jonsson, L., Villani, M. and Broman, D. (2018). Sparse partially collapsed "
        "MCMC for parallel inference in topic models. Journal of Computational and Graphical "
        "Statistics, 27(2), 449–463."
    ),
    "Mimno and McCallum, 2008": (
        "Mimno, D. and McCallum, A. (2008). Topic models conditioned on arbitrary features with "
        "Dirichlet-multinomial regression. Proceedings of UAI, 411–418."
    ),
    "Mimno et al., 2009": (
        "Mimno, D., Wallach, H. M., Naradowsky, J., Smith, D. A. and McCallum, A. (2009). "
        "Polylingual topic models. Proceedings of EMNLP, 880–889."
    ),
    "Vehtari et al., 2021": (
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. (2021). "
        "Rank-normalization, folding, and localization: An improved R-hat for assessing "
        "convergence of MCMC. Bayesian Analysis, 16(2), 667–718."
    ),
}


def references(text: str) -> list[str]:
    """Return the works that a text cites, in alphabetical order."""
    return [work for citation, work in _WORKS.items() if citation in text]
