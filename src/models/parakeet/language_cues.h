// What marks each of Parakeet's 25 languages in writing.
#pragma once

#include <array>
#include <string_view>

namespace harken::parakeet {

struct LanguageCues {
  std::string_view code;
  std::u32string_view letters;  // Beyond ASCII, in lower case.
  // Frequent words, endings after a hyphen, and runs of letters after an asterisk.
  const char* words;
};

// clang-format off
inline constexpr std::array<LanguageCues, 25> language_cues{{
    {"en", U"",
     "the be to of and a in that have i it for not on with he as you do at this but his by from "
     "they we say her she or an will my one all would there their what so up out if about who "
     "get which go me when can like no just him know people your good some could them see other "
     "than then now only its over think also after how our well because any these us is was are "
     "were been had has did don t s m re ll ve yeah yes okay oh um uh here very right thank "
     "please hello should those where why going really -ing -ed -ly -tion -ght -ness -th -ks -ay "
     "-ow *th *sh *wh"},
    {"de", U"äöüß",
     "der die das und in zu den nicht von sie ist des sich mit dem dass er es ein ich auf so "
     "eine auch als an nach wie im für man aber aus durch wenn nur war noch werden bei hat wir "
     "was wird sein einen sind oder zur um haben einer mir über ihm diese einem ihr uns da zum "
     "kann doch vor mich du hatte seine mehr am denn nun sehr schon hier habe ja nein bin gibt "
     "heute wurde dann gut danke -ung -ungen -keit -heit -lich -chen -sch -ten -gen -cht -ische "
     "*sch *ei *tz"},
    {"fr", U"àâçéèêëîïôùûœ",
     "le la les de des du un une et à il elle ne je son sa ses que qui se ce cette dans en au "
     "aux pour pas vous par sur plus me on mon lui nous comme mais avec tout y est sont était a "
     "ont été être fait bien où sans tu ou leur si deux très aussi c d l j n qu s ça oui non "
     "merci alors donc peut même ils suis -ment -tion -tions -ait -aient -eux -eur -ique -ais "
     "-ez -aux -ée -é -oir -ont -ons *eau *oi *qu"},
    {"es", U"áéíóúñü",
     "de la que el en y a los se del las un por con no una su para es al lo como más o pero sus "
     "le ha me si sin sobre este ya entre cuando todo esta ser son dos también fue había era muy "
     "años hasta desde está mi porque qué han yo hay puede todos así nos tiene él donde bien "
     "tiempo ese ahora cada esto eso sí gracias hola estoy usted -ción -ones -ado -ada -ados "
     "-idad -mente -ía -ando -iendo -os -ó -aba *ll *ue *ñ"},
    {"it", U"àèéìòù",
     "di e il la che a in un per è non una i le si con del da al della dei sono come più lo ha "
     "ma anche nel alla o se mi ci gli delle nella questo questa io ho ti cosa era essere molto "
     "tutto tutti quando perché hanno stato sul suo sua fa l d dell c poi così qui lei lui noi "
     "sì grazie fare ancora sempre -zione -zioni -mente -ato -ata -ati -are -ere -ità -ano -llo "
     "-lla -tto -tti -cia -gli -ò *gli *zz *cch"},
    {"pt", U"áàâãçéêíóôõú",
     "de a o que e do da em um para é com não uma os no se na por mais as dos como mas foi ao "
     "ele das tem à seu sua ou ser quando muito há nos já está eu também só pelo pela até isso "
     "ela entre era depois sem mesmo aos ter seus quem nas me esse eles estão você essa meu "
     "minha são sim obrigado aqui então vai pode -ção -ções -ão -mente -dade -ado -ada -ando -ou "
     "-eiro -inho -am -os *nh *lh *õ *ã"},
    {"nl", U"ëïé",
     "de van het een en in is dat op te zijn voor met die niet aan er om ook als dan maar bij of "
     "uit nog worden door naar heeft ze tot hij wordt over ik je we was kan wel meer hebben zo "
     "deze al dit zich nu wat geen werd u mijn heb ben hier goed moet veel waar wij zij jij hoe "
     "ja nee dank heel gaan -lijk -heid -ingen -tje -en -ijk -aar -cht -aal -oor -ijn *ij *aa "
     "*oe *ui"},
    {"pl", U"ąćęłńóśźż",
     "w i się na nie z do to że a o jak ale po co jest tak za od przez czy tym go dla już jego "
     "tylko ja był była było może mnie mi ze bardzo jeszcze są będzie ten tego pan też ich tu "
     "kiedy nawet bo teraz który które więc mam ma nas coś sobie jestem być dziękuję oraz -ego "
     "-ych -nie -ów -ść -cji -ać -ym -ej -ie -owy -cie -ał *sz *cz *rz *dz *ł *wi"},
    {"cs", U"áčďéěíňóřšťúůýž",
     "a se na v je že to s z o do i ve k pro ale by jako za po tak si jsem jsou jsme který která "
     "které byl byla bylo co od jeho už jen nebo podle také když až však bude ještě při ze aby "
     "jak mu než má ten není před může tam mě já být jsi ano ne děkuji proto velmi této -ní -ých "
     "-ého -ost -ou -ět -ovat -ím -ů -ně -ích *ě *ř *ů"},
    {"sk", U"áäčďéíĺľňóôŕšťúýž",
     "a sa v na je že to s z o do aj vo k pre ale by ako za po tak si som sú sme ktorý ktorá "
     "ktoré bol bola bolo čo od jeho už len alebo podľa tiež keď až však bude ešte pri zo aby mu "
     "má ten nie pred môže tam ma ja byť áno ďakujem preto veľmi ich no teraz -ých -ého -osť -ou "
     "-ať -iť -nie -ia -ov -om -ujú *ie *ia *ô *ľ"},
    {"sl", U"čšž",
     "je in v se na da za so z s ki pa ne bi tudi po o iz to ni bo kot sem še ali od pri ga bil "
     "bila bilo lahko že le ko do si kaj vse smo tako zelo med mi ker samo sta jih ta zdaj kako "
     "če več tem bodo ima hvala ja sicer zato nekaj -ega -ih -ost -ati -iti -anje -no -jo -ov "
     "-ski -nja *lj *nj"},
    {"hr", U"čćđšž",
     "je i u se na da za su s sa od a to ne koji koja koje će o iz što bi kako te ili ali sam "
     "nije do bio bila bilo kao po ga samo već još smo biti sve ima mi ja ti on ona kada kad "
     "može jer nakon tako prema ovo sada hvala gdje zbog vrlo -ima -ati -iti -anje -nja -og -om "
     "-ih -ost -ija -ao -ju -ski *ije *ć *đ *lj *nj"},
    {"ro", U"ăâîșțşţ",
     "de și şi în a la cu o din pe un care că nu se este mai pentru să au ce al fost sunt lui ca "
     "va le dar am prin sau fi cel după ei lor el ea eu fie foarte când acest această are unei "
     "unui s l n ne vă da dacă cum aici mulțumesc fără trebuie poate -ul -ului -lor -ile -ea "
     "-ește -ție -ă -are -ii -ării *ea *ț *ș"},
    {"hu", U"áéíóöőúüű",
     "a az és hogy nem is egy de meg van volt csak már ez el még ha mint azt vagy ki én mert be "
     "akkor fel kell ezt minden most itt nagyon így sem lesz majd után ami amely pedig úgy mi te "
     "ő lehet vannak igen köszönöm két között szerint nincs jó -ban -ben -nak -nek -ott -ett "
     "-ség -ság -ok -ek -val -vel -ból -ről -át -ét -ni *sz *gy *ő *ny"},
    {"fi", U"äö",
     "ja on ei se että oli hän mutta kun niin ovat myös tai ole kuin joka sen jos vain nyt "
     "mukaan jo sitten tämä ne sitä voi minä sinä me he mitä olla olen kanssa kaikki vielä siitä "
     "hänen ollut mikä en et paljon koska kyllä kiitos tässä siellä jälkeen hyvin no -ssa -ssä "
     "-sta -stä -lla -llä -nen -aan -ään -ksi -ttä -tta -iin -vat -vät -lle -isen *kk *ää *yy "
     "*ll"},
    {"et", U"äöõüšž",
     "ja on ei et ta oli kui ka see mis aga oma siis ma nii või kes nad seda veel mida kõik juba "
     "selle pole ning tema oleks me sa te mina meie väga ainult nagu üle kas olen olid saab kuid "
     "pärast nüüd siin kus sest välja jah aitäh midagi -nud -tud -mine -mise -ks -st -ga -se -id "
     "-vad -des -ud *õ *üü"},
    {"sv", U"åäö",
     "och i att det som en på är av för med till den har de inte om ett han men var jag sig från "
     "vi så kan man när år säger hon under också efter eller nu sin där vid mot ska skulle "
     "kommer ut får finns vara hade alla andra mycket än här då sedan över bara blir upp vad du "
     "mig ja nej tack hur -ning -erna -arna -ade -het -ligt -ar -orna -iga *ck *sj"},
    {"da", U"æøå",
     "og i at det er en til på som de med af for ikke der den har et jeg han var om vi fra men "
     "sig kan så vil skal hun også efter eller nu sin hvor ved mod skulle kommer ud får være "
     "havde alle andre meget end her da over bare bliver blev op hvad du mig ja nej tak hvordan "
     "noget hvis -erne -ede -hed -lige -else -ning -ene -et -ligt *øj *æ"},
    {"lt", U"ąčęėįšųūž",
     "ir kad į su iš yra buvo o tai bet ne kaip ar jis ji aš tu mes jie savo tik dar jau per "
     "apie taip nuo po kai už bus prie dėl iki to jo jos labai kas nes gali čia kur kuris kurie "
     "būti man nėra ačiū dabar visi reikia -as -is -ių -ų -ai -os -ius -ti -oje -ė -us -imo -iai "
     "*ė *ų *į *uo"},
    {"lv", U"āčēģīķļņšūž",
     "un ir ka ar no par uz bet kā tas tā arī vai es tu viņš viņa mēs viņi to kas lai bija nav "
     "pēc jau vēl tikai ja pie līdz kad savu var ļoti būs tad kur man šo šis gan tik jā nē "
     "paldies tagad visi -as -iem -ām -ās -ība -ības -ēt -āt -ais -ie -ums -šana -ā -ja *ie *ā "
     "*ē"},
    {"mt", U"àèìòùċġħż",
     "il l ta li u fil tal ma f għal lil minn dan din huwa hija kien kienet biex fuq jew ukoll "
     "bil b t s r n d x kif meta hemm kull aktar iżda jien int aħna huma mill lill għall sa qed "
     "se iva le grazzi ħafna mhux fl fit tad tas -joni -ijiet -iet -hom -ha -ku -ment -ija -ux "
     "*għ *ħ *ġ"},
    {"el", U"αάβγδεέζηήθιίϊΐκλμνξοόπρσςτυύϋΰφχψωώ",
     "και το να η ο της του την με για"},
    {"ru", U"абвгдеёжзийклмнопрстуфхцчшщъыьэюя",
     "и в не на я что он с а как это по но они к у ты из мы за вы так же от она его бы все о для "
     "только был была было были меня мне еще ещё уже когда если нет да есть или вот может очень "
     "будет этот этого чтобы их себя здесь спасибо который время -ть -ого -ый -ий -ая -ие -ых "
     "-ет -ой -тся -ться -ение -ом -ии *ы *э *ё"},
    {"uk", U"абвгґдеєжзиіїйклмнопрстуфхцчшщьюя",
     "і й в у не на я що він з а як це по але вони до ти із ми за ви так від вона його б все про "
     "для тільки був була було були мене мені ще вже коли якщо ні є або може дуже буде цей цього "
     "щоб їх себе тут дякую який та час -ти -ого -ий -ння -ів -ться -ою -их -ає -ні -ть *і *ї *є"},
    {"bg", U"абвгдежзийклмнопрстуфхцчшщъьюя",
     "и в не на да се е за от с че са по ще си това като но той тя те аз ти ние го ми му ли беше "
     "към при има който която което които много само може или след един една този тази какво "
     "когато няма тук съм със във благодаря до -та -то -те -ите -ата -ът -ия -ето -ане -ват *ъ "
     "*щ"},
}};
// clang-format on

}  // namespace harken::parakeet
