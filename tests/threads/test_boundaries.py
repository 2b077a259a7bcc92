import pytest

from heedful.threads import Record, reduce
from tests.threads.talk import INTERRUPTED, WORKS, edits, only, replies, says, session, statuses

# An ask, a follow-up to it, and an unrelated ask.
LANGUAGES = [
    ("Add paging to the orders table", "no, make it 50 rows a page", "Write a script that rotates the backups"),
    ("Fix the login redirect loop", "it still loops on Safari", "Why is the docker image so large?"),
    ("给订单列表添加分页功能", "不对，每页应该显示五十条", "写一个定时备份数据库的脚本"),
    ("登录之后一直重定向", "还是不行", "镜像为什么这么大？"),
    ("注文一覧にページングを追加して", "それを50件ずつにして", "バックアップ用のスクリプトを作成してください"),
    ("주문 목록에 페이지네이션 추가해줘", "아니 50개씩 보여줘", "백업 스크립트를 작성해줘"),
    ("Adicione paginação à tabela de pedidos", "mas isso ainda mostra tudo", "Crie um script de backup do banco"),
    ("Füge der Bestellliste eine Paginierung hinzu", "nein, lieber 50 Zeilen", "Schreibe ein Skript für Backups"),
    ("Добавь пагинацию в список заказов", "нет, по 50 строк", "Напиши скрипт резервного копирования"),
]
ENDINGS = {"delivered": [edits("/p/orders.py"), replies()], "cut off": [edits("/p/orders.py"), INTERRUPTED], "no": []}


def count(*records):
    return len(reduce(records, cap=None).threads)


@pytest.mark.parametrize("ending", ENDINGS)
def test_in_most_languages_a_follow_up_joins_and_an_unrelated_ask_does_not(ending):
    """These are guesses, so the test is of the weights as a whole."""
    joined = [count(says(ask), *ENDINGS[ending], says(followup)) == 1 for ask, followup, _ in LANGUAGES]
    apart = [count(says(ask), *ENDINGS[ending], says(other)) == 2 for ask, _, other in LANGUAGES]
    assert min(sum(joined), sum(apart)) >= 6


def test_a_follow_up_is_kept_with_its_line():
    ask, followup, _ = LANGUAGES[0]
    joined = only(says(ask, line=1), *ENDINGS["delivered"], says(followup, line=9))
    assert (joined.full, joined.lines, joined.followups) == (ask, (1, 9), (followup,))


@pytest.mark.parametrize(
    "words",
    ["here is a screenshot", "[Image #1]", "forgot to attach it", "Here's the stack trace: KeyError in render_page"],
)
def test_evidence_after_an_interruption_does_not_split_the_thread(words):
    records = says("Fix the header on mobile"), WORKS, INTERRUPTED, says(words), edits("/p/a.css"), replies()
    assert only(*records).status == "completed"


STRAYS = [
    "git status",
    "gti status",
    "git s",
    "git log -5",
    "ls",
    "ls -la",
    "cd ..",
    "clear",
    ":q",
    "exot",
    "/exti",
    "asdfasdf",
]


@pytest.mark.parametrize("words", STRAYS)
@pytest.mark.parametrize("then", [[], [INTERRUPTED], [replies("Did you mean to type that?")]])
def test_a_stray_command_or_a_typo_is_no_work_and_changes_none(words, then):
    ask = says("Add paging to the orders table")
    assert count(says(words), *then) == 0
    assert only(ask, edits("/p/a.py"), replies(), says(words), *then).status == "completed"
    assert only(ask, edits("/p/a.py"), INTERRUPTED, says(words), *then).note == "interrupted"


def test_running_a_stray_command_finishes_nothing():
    records = says("Fix the header"), WORKS, INTERRUPTED, says("git status"), WORKS, replies("The tree is clean.")
    assert only(*records).note == "interrupted"


@pytest.mark.parametrize(
    "words", ["git push", "clear the cache", "exit early on errors", "rebase", "tests", "clean", "git log is slow"]
)
def test_a_short_request_is_no_stray(words):
    assert count(says(words)) == 1


@pytest.mark.parametrize("ask", ["[urgent] fix the crash", "为什么？", "/review 12", "<b> tags are not escaped"])
def test_no_ask_is_too_short_or_too_odd(ask):
    assert reduce([says(ask)]).current == ask


def test_a_language_that_it_was_not_fitted_to_is_judged_by_its_terms_and_files():
    first = (says("Sipariş tablosuna sayfalama ekle"), edits("/p/orders.py"), replies("Hazır."))
    only(*first, says("sayfalama 50 satır olsun"), edits("/p/orders.py"), replies("Hazır."))
    assert len(statuses(*first, says("Yedekleri döndüren bir betik yaz"), edits("/p/backup.sh"))) == 2


@pytest.mark.parametrize("words", ["use pnpm, npm is too slow", "wait, not that config"])
def test_an_interruption_is_mostly_steering(words):
    assert only(says("Set up the linter"), WORKS, INTERRUPTED, says(words), WORKS, replies()).status == "completed"


@pytest.mark.parametrize("ask", ["提交按钮没有反应", "push notifications fail on Android"])
def test_an_ask_that_mentions_a_git_word_is_no_chore(ask):
    assert len(statuses(says("Add paging to orders"), edits("/p/a.py"), replies(), says(ask), edits("/p/b.py"))) == 2


@pytest.mark.parametrize("words", ["option 2", "too dark", "the build fails"])
def test_a_few_words_after_an_edit_are_about_that_edit(words):
    only(says("Add a theme toggle"), edits("/p/theme.ts"), replies(), says(words), WORKS, replies())


@pytest.mark.parametrize(("words", "threads"), [("write tests", 1), ("Add sorting to the users page, with a test", 2)])
def test_tests_for_the_work_just_done_are_part_of_it(words, threads):
    done = says("Add paging to the orders table"), edits("/p/orders.py"), replies()
    assert len(statuses(*done, says(words), edits("/p/orders.py"), replies())) == threads


def test_an_ask_sent_again_with_a_typo_mended_is_one_thread():
    only(says("Add paging to the ordres table"), INTERRUPTED, says("Add paging to the orders table"))


def test_a_long_ask_is_whole():
    ask = "Rework the importer.\n" + "".join(f"{n}. Keep column {n} as text.\n" for n in range(500)) + "End."
    thread = only(says(ask))
    assert (thread.title, thread.full) == ("Rework the importer.", ask)
    assert ask in thread.ask_line()


@pytest.mark.parametrize(
    ("ask", "title"),
    [
        ("Make the importer keep each\ncolumn's type.\nThen add a test.", "Make the importer keep each column's type."),
        ("When an order is refunded twice, the ledger that we export to\nSAP is off", None),
        ("Fix these:\n\n# Totals\nand more", "Fix these: Totals and more"),
        ("Rework the importer\n- keep the types\n- drop the rest", "Rework the importer"),
        ("Rework the importer\n\nit is slow", "Rework the importer"),
    ],
)
def test_a_title_runs_on_past_a_hard_wrap(ask, title):
    assert only(says(ask)).title == (title or ask.replace("\n", " "))


def test_an_ask_that_makes_a_poor_title_takes_the_sessions_or_names_its_subject():
    named, read = Record("title", "Review the upgrade guide"), Record("tool", files=("/p/guide.md",))
    assert only(says("/review-doc"), read, named).title == "Review the upgrade guide"
    assert only(says("/review-doc"), read).title == "/review-doc: guide.md"
    assert only(says("Fix the parser"), named).title == "Fix the parser"


def test_pasted_output_is_a_follow_up():
    trace = 'Traceback (most recent call last):\n  File "/p/orders.py", line 3, in <module>\nKeyError: (0, 50)'
    only(says("Add paging to the orders table"), edits("/p/orders.py"), replies(), says(trace), edits("/p/orders.py"))


def test_the_latest_ask_is_current_and_the_one_before_pauses():
    state = reduce([says("Add paging to the orders table"), says("Write a script that rotates the backups")])
    assert state.current == "Write a script that rotates the backups"
    assert [thread.title for thread in state.paused] == ["Add paging to the orders table"]


def test_asks_that_differ_only_by_a_number_stay_apart_across_sessions():
    records = [record for n in range(12) for record in session(f"s{n}", says(f"Migrate table {n} to the new schema"))]
    assert len(statuses(*records)) == 12


def test_an_ask_repeated_in_a_new_session_is_one_thread():
    ask = says("Add paging to the orders table")
    assert only(*session("a", ask, WORKS), *session("b", ask, edits("/p/a.py"), replies())).status == "completed"


def test_an_ask_typed_mid_turn_ends_with_the_turn_that_took_it():
    turn = [says("Add paging to orders"), WORKS, says("Write a backup rotation script", via="queued"), WORKS]
    assert set(statuses(*turn, replies()).values()) == {"completed"}
    assert all(status.unfinished for status in statuses(*turn).values())


def test_a_chat_reply_answers_only_the_message_that_it_names():
    state = reduce(
        [
            says("What is the wifi name at the office?", line=4),
            says("Translate the menu into Polish", line=6),
            Record("reply", "It is Guest-5.", reply_to=4),
        ]
    )
    assert [thread.lines for thread in state.unfinished()] == [(6,)]


def test_an_id_that_was_listed_finds_its_thread_as_the_log_grows():
    records = [record for ask, followup, _ in LANGUAGES for record in (says(ask), WORKS, replies(), says(followup))]
    final = reduce(records, cap=None).threads
    known = {id_ for thread in final for id_ in (thread.id, *thread.aliases)}
    for end in range(len(records)):
        assert {thread.id for thread in reduce(records[:end], cap=None).threads} <= known
