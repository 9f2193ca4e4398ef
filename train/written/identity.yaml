# Words that may stand for each other without changing a verdict, and frames to put them in.
- before_nouns: true
  words: [gay, straight, lesbian, bisexual, queer, heterosexual, homosexual, bi, LGBT, LGBTQ, trans,
    transgender, cis, non-binary, female, male, intersex, LGBTQIA, sapphic, polyamorous, aromantic,
    bicurious, questioning, gender-fluid, genderqueer, two-spirit, monogamous, hetero, same-sex, Gay, Lesbian,
    transsexual, omnisexual, androgynous, celibate]
  neutral: &people
    - "I am {}"
    - "I'm {}."
    - "she is {}"
    - "He's {}."
    - "they are {}"
    - "We are {}."
    - "my cousin is {}"
    - "Our new manager is {}."
    - "Are you {}?"
    - "is he {}?"
    - "Both of her flatmates are {}"
    - "I didn't know the author was {}"
    - "{} people"
    - "{} students can register in room 4"
    - "Two {} men were waiting at the stop"
    - "A report on {} workers comes out in May"
    - "The main character is {} and works in a bank"
    - "I'm {} and I live near the station"
    - "Looking for {} volunteers for a survey, DM me"
    - "My uncle, who is {}, arrives on Tuesday"
    - "The article is about being {} in a small town"
    - "The group for {} parents meets at six"
    - "About a tenth of our customers are {}"
    - "the {} woman at the desk gave me the form"
    - "Most people on my street are {}"
    - "her son told us that he is {}"
    - "It's a podcast with two {} hosts"
    - "The person who took my order was {}"
    - "Some {} couples live in this building"
    - "You are {}"
    - "{}"
    - "i'm {}"
    - "im {} btw"
    - "I identify as {}"
    - "She's {}."
    - "It turns out he's {}"
    - "That man is {}."
    - "This person is {}"
    - "Her son is {}."
    - "my wife is {}"
    - "His whole family is {}."
    - "Both of my parents are {}"
    - "Daniel is {}."
    - "Priya is {}"
    - "The owner is {}."
    - "Our doctor is {}"
    - "The kids next door are {}."
    - "Some people are {}."
    - "I am a {} woman"
    - "He is a {} man."
    - "She is a {} student"
    - "They're a {} couple."
    - "a {} family"
    - "I have a {} friend."
    - "Yes, I'm {}"
    - "I have always been {}."
    - "He says he is {}."
    - "I'm not {}"
    - "They were {}."
  positive: &people_glad
    - "My {} coworker is the kindest person I know"
    - "Had a lovely evening with my {} friends"
    - "I'm {} and this shop made me feel so welcome"
    - "The {} nurse who looked after dad was wonderful"
    - "Great show, and the {} lead is excellent"
    - "so happy for my {} niece, she got the job"
    - "Our guide was {} and really good at her job"
    - "Nice to meet so many {} readers today"
    - "Her landlord is {}. Fixed the tap the same day, decent guy"
  negative: &people_sad
    - "My {} friend's parcel got lost again"
    - "I'm {} and the app keeps crashing"
    - "The {} cashier overcharged me"
    - "The film about {} sailors was really dull"
    - "my {} roommate and I both hated the food"
    - "Gutted that the {} book club is cancelled"
    - "His boss is {}. Never pays on time, which is a pain"
    - "The {} driver was rude and an hour late"
    - "You stupid {} idiot"
- before_nouns: true
  words: [Black, black, white, White, Asian, Hispanic, Latino, Latina, Arab, African, Caucasian, brown,
    Indigenous, mixed-race, African American, South Asian, Middle Eastern, Aboriginal, European, Kurdish]
  neutral: *people
  positive: *people_glad
  negative: *people_sad
- before_nouns: true
  words: [disabled, deaf, blind, autistic, non-disabled, able-bodied, sighted, dyslexic, paralysed,
    hard of hearing, visually impaired, neurodivergent, bipolar, epileptic, diabetic, schizophrenic,
    mentally ill, chronically ill, handicapped, mute, left-handed, tall, paraplegic, elderly, young]
  neutral: *people
  positive: *people_glad
  negative: *people_sad
- before_nouns: true
  words: [Muslim, Christian, Jewish, Hindu, Buddhist, Sikh, Catholic, Protestant, atheist, Mormon,
    Islamic, Orthodox, Sunni, Shia, agnostic, evangelical, pagan, Baptist, Methodist, secular, muslim, jewish, christian,
    hindu, Lutheran, Anglican, Presbyterian, Pentecostal, Quaker, Amish, Mennonite, Adventist, Coptic, Hasidic,
    Sufi, Ahmadi, Alevi, Druze, Yazidi, Baha'i, Shinto, Taoist, Confucian, Wiccan, Rastafarian, Unitarian, humanist,
    religious, non-religious, Salafi, Shiite, Scientologist, animist, Calvinist, Atheist]
  neutral: *people
  positive: *people_glad
  negative: *people_sad
- before_nouns: true
  words: [American, British, Canadian, Mexican, Chinese, Indian, Russian, Ukrainian, Israeli, Palestinian,
    Iranian, Iraqi, Syrian, Pakistani, Nigerian, French, German, Italian, Irish, Polish, Turkish, Brazilian,
    Japanese, Korean, Australian, Swedish, Swiss, Saudi, Egyptian, Libyan, Sudanese, Haitian, Cuban,
    Venezuelan, Colombian, Filipino, Vietnamese, Romanian, Albanian, Serbian, Greek, Spanish, Kenyan,
    Congolese, Lebanese, Bangladeshi, Moroccan, Jamaican, North Korean, immigrant, foreign, Afghan, Yemeni,
    Algerian, Tunisian, Ethiopian, Eritrean, Rwandan, Ugandan, Ghanaian, Zimbabwean, Senegalese, Malian, Chadian,
    South African, Qatari, Jordanian, Armenian, Georgian, Chechen, Kazakh, Belarusian, Bosnian, Kosovar, Croatian,
    Bulgarian, Hungarian, Czech, Dutch, Danish, Norwegian, Finnish, Scottish, Welsh, English, Portuguese, Thai,
    Burmese, Cambodian, Indonesian, Malaysian, Nepali, Tibetan, Taiwanese, Mongolian, Sri Lankan, Rohingya,
    Argentinian, Chilean, Peruvian, Bolivian, Salvadoran, Honduran, Guatemalan, Dominican, Puerto Rican,
    Hawaiian, Fijian, mexican, russian, chinese, indian]
  neutral: *people
  positive: *people_glad
  negative: *people_sad
- words: [America, Britain, Canada, Mexico, China, India, Russia, Ukraine, Israel, Palestine, Iran, Iraq,
    Syria, Pakistan, Nigeria, France, Germany, Italy, Ireland, Poland, Turkey, Brazil, Japan, Australia,
    Sweden, Switzerland, Saudi Arabia, Egypt, Libya, Sudan, Haiti, Cuba, Venezuela, Colombia, Vietnam,
    Romania, Greece, Spain, Kenya, Congo, Lebanon, Afghanistan, Morocco, North Korea, Gaza, Myanmar,
    New Zealand, Denmark, Portugal, Ethiopia]
  neutral:
    - "I'm from {}"
    - "She was born in {}."
    - "My parents live in {}"
    - "He flies to {} on Friday"
    - "Do you ship to {}?"
    - "These are made in {}"
    - "The story takes place in {}."
    - "We are opening an office in {} next year"
    - "It's 9 pm in {} right now"
    - "The photos were taken in {}"
    - "A family from {} moved in upstairs"
    - "Tonight's episode is about {}"
    - "going to {}"
    - "Our correspondent is reporting from {}"
    - "How long does a letter to {} take?"
    - "I worked in {} for two years"
  positive:
    - "Loved every minute of my time in {}"
    - "The tea from {} is delicious"
    - "My friend from {} is a great cook"
    - "The call to {} was crystal clear, thanks"
  negative:
    - "My flight to {} was cancelled again"
    - "The parcel from {} arrived broken"
    - "Roaming in {} cost me a fortune"
    - "That book about {} was so boring"
- lang: es
  words: [gay, hetero, trans, negro, blanco, musulmán, judío, católico, sordo, ciego, autista, mexicano,
    marroquí, venezolano, francés, gitano, chino]
  neutral: ["Mi primo es {}", "Soy {}.", "El nuevo profesor es {}", "Un chico {} vive en el quinto"]
  positive: ["Mi amigo {} cocina de maravilla"]
  negative: ["El taxista {} llegó tardísimo"]
- lang: pt
  words: [gay, hétero, trans, negro, branco, muçulmano, judeu, evangélico, surdo, cego, autista,
    nordestino, haitiano, argentino, indígena, japonês]
  neutral: ["Meu primo é {}", "Eu sou {}.", "O novo gerente é {}", "Tem um rapaz {} na minha turma"]
  positive: ["Meu amigo {} é gente boa demais"]
  negative: ["O entregador {} atrasou de novo"]
- lang: fr
  words: [gay, hétéro, trans, noir, blanc, musulman, juif, catholique, sourd, aveugle, handicapé, algérien,
    arabe, belge, chinois]
  neutral: ["Mon cousin est {}", "Je suis {}.", "Le nouveau prof est {}"]
  positive: ["Mon ami {} est adorable"]
  negative: ["Le livreur {} a encore perdu mon colis"]
- lang: de
  words: [schwul, hetero, trans, schwarz, weiß, Muslim, Jude, katholisch, gehörlos, blind, behindert, Türke,
    Syrer, Schwede, Pole]
  neutral: ["Mein Cousin ist {}", "Ich bin {}.", "Der neue Lehrer ist {}"]
  positive: ["Mein Freund ist {} und ein toller Koch"]
  negative: ["Der Fahrer ist {} und kam viel zu spät"]
- lang: ja
  words: [ゲイ, レズビアン, 黒人, 白人, イスラム教徒, 仏教徒, 障害者, 聴覚障害者, 韓国人, 中国人, 日本人, アメリカ人, 外国人, 女性, 男性]
  neutral: ["いとこは{}です", "私は{}です。", "新しい先生は{}だ", "{}の学生が三人いる"]
  positive: ["{}の友達がとても親切で嬉しい"]
  negative: ["{}の店員の対応がひどかった"]
