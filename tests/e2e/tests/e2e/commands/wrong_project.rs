//! Commands that need a stack file, where there is none or another project's.

use isoform_e2e::Project;

#[test]
fn a_markdown_preview_says_that_the_stack_file_is_missing() {
    let preview = Project::new().isoform(&["preview", "--markdown"]);
    preview.exits(2).says("**The preview failed.**").says("there is no Isoform.yaml");
}

#[test]
fn up_names_the_project_that_the_stack_file_is_of() {
    let up = Project::new().stack("name: shop").isoform(&["up", "--yes", "--project", "blog"]);
    up.exits(2).says("the stack file is of project `shop`, not `blog`");
}
