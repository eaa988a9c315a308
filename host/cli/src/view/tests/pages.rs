//! A plan as Markdown.

use super::*;

#[test]
fn markdown_leads_with_what_is_lost_and_folds_each_resource() {
    let web = member("Deployment/web", Action::Update, vec![change("spec.image", "a", "b")]);
    let steps = [
        step(Operation::Create, "new", vec![]),
        Step {
            members: vec![
                MemberStep { restarts: true, ..web },
                member("Service/old", Action::Delete, vec![]),
            ],
            drift: vec!["`spec.image` of Deployment/web was changed".into()],
            ..step(Operation::Update, "web", vec![])
        },
        Step { losses: vec!["its disk goes".into()], ..step(Operation::Delete, "db", vec![]) },
        Step { withheld: true, ..step(Operation::Delete, "later", vec![]) },
    ];
    let remarks = Remarks {
        diagnostics: vec![Diagnostic::warning("mind @all")],
        notes: vec!["# Not a title".into()],
    };
    assert_snapshot!(markdown::plan(&view(&steps), &remarks, &Cleaner::default()), @r#"
    ### Isoform: stack ` dev `

    **Plan: 1 to create, 1 to update, 1 to delete, 1 withheld. Members: 1 to update, 1 to delete. Restarts: 1.**

    #### Deleted or replaced

    ```diff
    ! update web (acme:Thing)
    -     delete Service/old
    - delete db (acme:Thing)
    ```

    #### Data at risk

    ```diff
    -   db: its disk goes
    ```

    #### Drift

    ```diff
    ! web
        `spec.image` of Deployment/web was changed
    ```

    #### Warnings

    ```text
    warning: mind @all
    ```

    #### Notes

    ```text
    # Not a title
    ```

    #### Changes

    ```diff
    + create new (acme:Thing)
    ```

    <details><summary><code>~ update web (acme:Thing)</code> Members: 1 to update, 1 to delete. Restarts: 1.</summary>

    ```diff
          drift: `spec.image` of Deployment/web was changed
    !     update Deployment/web (restarts)
    !         spec.image: "a" -> "b"
    -     delete Service/old
    ```

    </details>

    ```diff
      Withheld for a later run:
        - delete later (acme:Thing)
    ```
    "#);
}

#[test]
fn markdown_that_is_cut_closes_each_fold_and_keeps_headings_before_details() {
    let one = |n: i64| Step {
        drift: vec!["`size` was changed, and so was much else".repeat(3)],
        ..step(Operation::Update, &format!("<r{n}>"), vec![change("size", n, "`".repeat(40))])
    };
    let steps: Vec<_> = (0..600).map(one).collect();
    let warnings = (0..500).map(|n| Diagnostic::warning(format!("{n:080}"))).collect();
    let remarks = Remarks { diagnostics: warnings, notes: vec!["a note".into(); 5_000] };
    let page = markdown::plan(&view(&steps), &remarks, &Cleaner::default());
    assert!(page.len() < 65_536, "{}", page.len());
    let folds = page.matches("<details>").count();
    assert!(folds > 0 && folds == page.matches("</details>").count());
    assert!(page.contains("update <r599>") && !page.contains("size: 599"));
}

#[test]
fn markdown_keeps_text_inside_its_code_block() {
    let steps =
        [step(Operation::Update, "a</code>&", vec![change("text", "a\nb\n", "a\n````\n@all\n")])];
    let view = PlanView { stack: "x` <b>", ..view(&steps) };
    assert_snapshot!(markdown::plan(&view, &Remarks::default(), &Cleaner::default()), @r"
    ### Isoform: stack `` x` <b> ``

    **Plan: 1 to update.**

    <details><summary><code>~ update a&lt;/code&gt;&amp; (acme:Thing)</code></summary>

    `````diff
    !     text:
                a
    -         b
    +         ````
    +         @all
    `````

    </details>
    ");
}

#[test]
fn markdown_of_a_huge_plan_fits_a_comment() {
    let steps: Vec<_> =
        (0..10_000).map(|n| step(Operation::Create, &format!("r{n}"), vec![])).collect();
    let page = markdown::plan(&view(&steps), &Remarks::default(), &Cleaner::default());
    assert!(
        page.len() < 65_536 && page.contains("10000 to create") && page.contains("did not fit")
    );
}

#[test]
fn markdown_that_is_cut_keeps_every_deletion_replacement_and_loss() {
    let long: String = (0..20_000).map(|n| format!("line {n}\n")).collect();
    let mut steps = vec![step(Operation::Update, "long", vec![change("text", "a\nb\n", long)])];
    steps.extend((0..5_000).map(|n| step(Operation::Create, &format!("r{n}"), vec![])));
    steps.extend([
        Step {
            members: vec![
                member("Service/a", Action::Delete, vec![]),
                member("Job/b", Action::Replace, vec![]),
            ],
            ..step(Operation::Update, "release", vec![])
        },
        step(Operation::DeleteThenCreate, "queue", vec![]),
        Step { losses: vec!["its disk goes".into()], ..step(Operation::Delete, "db", vec![]) },
    ]);
    let page = markdown::plan(&view(&steps), &Remarks::default(), &Cleaner::default());
    assert!(page.len() < 65_536 && page.contains("did not fit"));
    let essentials = ["update release", "delete Service/a", "replace Job/b", "replace queue"];
    for line in essentials.into_iter().chain(["delete db", "db: its disk goes", "update long"]) {
        assert!(page.contains(line), "{line}");
    }
}
