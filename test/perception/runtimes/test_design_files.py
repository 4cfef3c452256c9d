from agent3d_ros.perception.runtimes.design_files import design_files


def names(part):
    return {file.stem for file in design_files(part)} - {"converted", "int8", "runtime", "weights"}


def test_a_conversion_depends_on_its_own_network_and_what_that_imports():
    assert names("sam-448") == {"sam_network", "sam_decoder_network"}
    assert names("siglip-text") == {"siglip_network", "rotation", "vocabulary"}
    assert names("rf_detr") == {"rf_detr_network", "detr_network"}


def test_a_part_with_no_file_of_its_name_depends_on_all():
    assert names("other") > names("sam-448") | names("siglip-text") | names("owlv2")
