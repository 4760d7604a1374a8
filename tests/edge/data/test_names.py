from edge.data.names import as_spelt_in


def test_a_set_may_have_vocs_names_for_cocos_classes():
    assert as_spelt_in({"Sofa", "tvmonitor", "cat"}, ["cat", "couch", "tv"]) == ["cat", "Sofa", "tvmonitor"]


def test_a_model_with_both_names_keeps_them_apart():
    assert as_spelt_in({"Sofa"}, ["couch", "sofa"]) == ["couch", "Sofa"]
