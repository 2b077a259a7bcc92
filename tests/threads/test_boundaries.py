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


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("ask", "followup", "other"), LANGUAGES)
def test_a_follow_up_joins_and_an_unrelated_ask_does_not(ask, followup, other, ending):
    joined = only(says(ask, line=1), *ENDINGS[ending], says(followup, line=9))
    assert (joined.full, joined.lines, joined.followups) == (ask, (1, 9), (followup,))
    assert list(statuses(says(ask), *ENDINGS[ending], says(other))) == [other, ask]


@pytest.mark.parametrize("ask", ["[urgent] fix the crash", "为什么？", "ls", "/review 12", "<b> tags are not escaped"])
def test_no_ask_is_too_short_or_too_odd(ask):
    assert reduce([says(ask)]).current == ask


def test_a_language_with_no_cues_is_judged_by_its_terms_and_files():
    first = (says("Sipariş tablosuna sayfalama ekle"), edits("/p/orders.py"), replies("Hazır."))
    only(*first, says("sayfalama 50 satır olsun"), edits("/p/orders.py"), replies("Hazır."))
    assert len(statuses(*first, says("Yedekleri döndüren bir betik yaz"), edits("/p/backup.sh"))) == 2


@pytest.mark.parametrize("words", ["use pnpm, npm is too slow", "pnpm を使ってほしい", "用 pnpm 装依赖"])
def test_an_interruption_is_mostly_steering(words):
    assert only(says("Set up the linter"), WORKS, INTERRUPTED, says(words), WORKS, replies()).status == "completed"


@pytest.mark.parametrize("ask", ["fix the commit hook", "提交按钮没有反应", "push notifications fail on Android"])
def test_an_ask_that_mentions_a_git_word_is_no_chore(ask):
    assert len(statuses(says("Add paging to orders"), edits("/p/a.py"), replies(), says(ask), edits("/p/b.py"))) == 2


@pytest.mark.parametrize(
    "words", ["option 2", "too dark", "the build fails", "按钮没有显示", "ボタンが表示されません", "deu erro no build"]
)
def test_a_few_words_after_an_edit_are_about_that_edit(words):
    only(says("Add a theme toggle"), edits("/p/theme.ts"), replies(), says(words), WORKS, replies())


@pytest.mark.parametrize(
    ("words", "threads"),
    [
        *((words, 1) for words in ("write tests", "add tests for the paging", "update the README", "更新一下文档")),
        *((words, 1) for words in ("add a changelog entry", "テストを追加して", "atualize a documentação")),
        *(
            (words, 2)
            for words in ("Add tests for the login form", "给登录模块写单元测试", "Document the release process")
        ),
        ("Add sorting to the orders page, with a test", 2),
    ],
)
def test_tests_and_docs_for_the_work_just_done_are_part_of_it(words, threads):
    done = says("Add paging to the orders table"), edits("/p/orders.py"), replies()
    assert len(statuses(*done, says(words), edits("/p/other.md"), replies())) == threads


@pytest.mark.parametrize("frame", ["fix the {} bug", "Add {} support to the billing service", "给{}页面添加分页功能"])
@pytest.mark.parametrize("between", [[], [WORKS, INTERRUPTED], [edits("/p/a.py"), replies()]])
def test_asks_with_one_frame_and_different_subjects_stay_apart(frame, between):
    subjects = ["login", "signup", "item1", "item12", "7", "70"]
    assert len(statuses(*(r for subject in subjects for r in (says(frame.format(subject)), *between)))) == 6


def test_an_ask_sent_again_with_a_typo_mended_is_one_thread():
    only(says("Add paging to the ordres table"), INTERRUPTED, says("Add paging to the orders table"))


def test_a_long_ask_is_whole():
    ask = "Rework the importer.\n" + "".join(f"{n}. Keep column {n} as text.\n" for n in range(500)) + "End."
    thread = only(says(ask))
    assert (thread.title, thread.full) == ("Rework the importer.", ask)
    assert ask in thread.ask_line()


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
