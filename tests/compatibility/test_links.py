"""The links of the user docs, and those that their tables of parameters allow, open their view.

A view is known by its figures, since pages may be reworded and rearranged.
"""

import pytest

SHOWN = "present=1&answer=1"
ROW = "a400144e13bef556"
LINKS = {
    "/map?study=cifar10&judge=together&alpha=0.1": ["9,135", "19,800", "629"],
    "/map?study=cifar10-resnet50&sets=scifar100&judge=ensemble&colour=versus&by=mahalanobis": [
        "589",
        "405",
        "1,800",
    ],
    "/map?study=fashion&judge=each&indicators=knn,energy&map=plane": ["1,866", "236"],
    "/map?study=mnist&sets=kmnist&judge=ensemble&fitted_on=fgsm&map=pca": ["506", "373"],
    "/map?study=moons&judge=together&map=input&colour=class": ["145", "1,200"],
    f"/map?study=fashion&judge=together&row={ROW}&colour=set&hide=Near,Far,": ["1,713", "173", ROW],
    "/missed?study=cifar10&judge=together&sets=svhn": ["3,260", "9,000", "350"],
    "/missed?study=fashion&judge=knn&tab=alarms": ["2,020", "171", ROW],
    "/improve?study=cifar10&step=compare": ["7,000", "9,000"],
    f"/moons?data=circles&seed=3&alpha=0.2&region=knn&{SHOWN}": ["157", "384"],
    f"/moons?data=spirals&classes=3&clusters=A_2_1.5_0.1~B_0_0_0.2&region=pca&{SHOWN}": [
        "116",
        "126",
    ],
    f"/taxonomy?detector=pca&alpha=0.1&{SHOWN}": ["PCA"],
    f"/lessons?lesson=1&direction=90&distance=5.0&{SHOWN}": ["52,000"],
    f"/lessons?lesson=5&{SHOWN}": ["259", "2,000"],
    "/exercises?seed=1&exercise=8&present=1": ["Mostly EU"],
}


@pytest.fixture(scope="module")
def server(serve):
    return serve()


@pytest.mark.parametrize("link", LINKS)
def test_a_link_opens_the_same_view(link, server, visit):
    tab = visit(server + link).shows(*LINKS[link])
    assert tab.page.url.partition("?")[0] == server + link.partition("?")[0]
